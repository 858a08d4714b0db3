py.install_sources(
  '__init__.py',
  '_build_info.py',
  '_checks.py',
  '_directions.py',
  '_params.py',
  '_threads.py',
  'py.typed',
  subdir: 'monoboost',
)

foreach folder : ['_data', '_losses', '_model', '_training']
  install_subdir(
    folder,
    install_dir: py.get_install_dir() / 'monoboost',
    install_tag: 'python-runtime',
    exclude_directories: '__pycache__',
  )
endforeach

subdir('_kernels')
subdir('_core')
