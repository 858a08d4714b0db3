# Cython's support code, built once and shared by every extension.
support = custom_target(
  output: '_cython.c',
  command: [meson.get_compiler('cython').cmd_array(), '-3', '--generate-shared=@OUTPUT@'],
)
py.extension_module('_cython', support, install: true, subdir: 'monoboost/_core')

foreach name : [
  'codebook',
  'coded',
  'columns',
  'contrast',
  'dispatch',
  'edges',
  'eligibility',
  'exact',
  'exponents',
  'finder',
  'forest',
  'gradients',
  'grower',
  'harvest',
  'histograms',
  'isotonic',
  'layout',
  'leaf_order',
  'level_priors',
  'lists',
  'losses',
  'memory',
  'projection',
  'ranking',
  'refit',
  'regions',
  'renewal',
  'residuals',
  'sampling',
  'sets',
  'shapley',
  'shrinkage',
  'slices',
  'slopes',
  'sparse',
  'special_codes',
  'statistics',
  'steps',
  'team',
  'translation',
  'tree',
  'tree_lists',
]
  py.extension_module(
    name,
    name + '.pyx',
    c_args: wide_kernels ? ['-DMONOBOOST_WIDE_KERNELS'] : [],
    dependencies: name == 'team' ? [openmp] : [],
    install: true,
    subdir: 'monoboost/_core',
  )
  py.install_sources(name + '.pyi', subdir: 'monoboost/_core')
endforeach

py.install_sources('__init__.py', 'peers.py', subdir: 'monoboost/_core')
