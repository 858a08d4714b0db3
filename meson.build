project(
  'monoboost',
  'c', 'cython',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'b_ndebug=if-release'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
openmp = dependency('openmp', language: 'c', required: get_option('openmp'))

add_project_arguments(
  cc.get_supported_arguments(
    # Fused multiply-adds would make results depend on the CPU.
    '-ffp-contract=off',
    # These two change no result, and let loops with a division or a comparison vectorise.
    '-fno-trapping-math',
    '-fno-math-errno',
    # gcc otherwise jams the loop that sweeps a tree over rows, and leaves it scalar.
    '-fno-loop-unroll-and-jam',
    # Cython writes helpers for everything that a module cimports.
    '-Wno-unused-function',
  ),
  language: 'c',
)

add_project_arguments(
  '--include-dir', meson.project_source_root(),
  '--shared=monoboost._core._cython',
  '-Xboundscheck=@0@,initializedcheck=@0@'.format(get_option('boundscheck') ? 'True' : 'False'),
  '-Xwraparound=False,cdivision=True',
  '-Xautotestdict=False,auto_pickle=False',
  language: 'cython',
)

subdir('monoboost')
