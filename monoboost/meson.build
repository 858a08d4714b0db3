py.install_sources(
  '__init__.py',
  '_build_info.py',
  '_by_feature.py',
  '_checks.py',
  '_extras.py',
  '_report.html',
  '_report.py',
  '_strict_json.py',
  '_threads.py',
  '_typing.py',
  '_warnings.py',
  'cython_api.pxd',
  'cython_api.pyi',
  'dask.py',
  'plot.py',
  'py.typed',
  'sklearn.py',
  'typing.py',
  subdir: 'monoboost',
)

foreach folder : [
  '_analysis',
  '_data',
  '_distributed',
  '_exchange',
  '_losses',
  '_model',
  '_params',
  '_plots',
  '_sklearn',
  '_training',
]
  install_subdir(
    folder,
    install_dir: py.get_install_dir() / 'monoboost',
    install_tag: 'python-runtime',
    exclude_directories: '__pycache__',
  )
endforeach

subdir('_kernels')
subdir('_core')

py.extension_module('cython_api', 'cython_api.pyx', install: true, subdir: 'monoboost')
