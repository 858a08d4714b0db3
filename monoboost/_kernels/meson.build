# Each set of flags must match what `_core/dispatch.pyx` asks the CPU for.
instruction_sets = {'baseline': []}
v3 = ['-mavx2', '-mbmi', '-mbmi2']
v4 = v3 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
wide_kernels = (
  host_machine.cpu_family() == 'x86_64'
  and cc.get_argument_syntax() == 'gcc'
  and cc.has_multi_arguments(v4)
)
if wide_kernels
  instruction_sets += {'v3': v3, 'v4': v4}
endif

foreach name, flags : instruction_sets
  py.extension_module(
    name,
    'table.pyx',
    cython_args: ['--module-name', 'monoboost._kernels.' + name],
    c_args: flags + cc.get_supported_arguments('-funroll-loops'),
    install: true,
    subdir: 'monoboost/_kernels',
  )
endforeach

py.install_sources('__init__.py', subdir: 'monoboost/_kernels')
