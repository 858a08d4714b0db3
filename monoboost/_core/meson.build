# Cython's support code, built once and shared by every extension.
support = custom_target(
  output: '_cython.c',
  command: [meson.get_compiler('cython').cmd_array(), '-3', '--generate-shared=@OUTPUT@'],
)
py.extension_module('_cython', support, install: true, subdir: 'monoboost/_core')

extensions = {
  'runtime': [
    'dispatch',
    'memory',
    'thread_pool',
  ],
  'tree': [
    'packed_tree',
    'tree_lists',
  ],
  'numeric': [
    'sampling',
    'statistics',
  ],
  'binning': [
    'bin_mapper',
    'binned_matrix',
    'binned_tree',
    'columns',
    'edges',
    'row_keys',
    'subsets',
  ],
  'loss': [
    'gradients',
    'importance',
    'losses',
    'ranking',
    'slopes',
  ],
  'grow': [
    'categorical',
    'exact',
    'feature_mask',
    'finder',
    'grower',
    'histograms',
    'layout',
    'level_priors',
    'sparse',
    'sparse_rows',
    'special_codes',
  ],
  'leaves': [
    'isotonic',
    'leaf_order',
    'projection',
    'refit',
    'renewal',
    'residuals',
    'shrinkage',
  ],
  'predict': [
    'binned_scores',
    'bitmask_trees',
    'forest',
  ],
  'explain': [
    'interventional_shap',
    'shapley',
  ],
  'verify': [
    'regions',
    'violation_bounds',
  ],
}

fs = import('fs')
foreach group, names : extensions
  folder = 'monoboost/_core' / group
  py.install_sources(group / '__init__.py', subdir: folder)
  foreach name : names
    py.extension_module(
      name,
      group / name + '.pyx',
      c_args: wide_kernels ? ['-DMONOBOOST_WIDE_KERNELS'] : [],
      dependencies: name == 'thread_pool' ? [openmp] : [],
      install: true,
      subdir: folder,
    )
    # An extension that only other extensions call has no stub. See stubtest_allowlist.txt.
    if fs.exists(group / name + '.pyi')
      py.install_sources(group / name + '.pyi', subdir: folder)
    endif
  endforeach
endforeach

py.install_sources('__init__.py', subdir: 'monoboost/_core')
py.install_sources('grow/options.py', subdir: 'monoboost/_core/grow')
py.install_sources('leaves/options.py', subdir: 'monoboost/_core/leaves')
py.install_sources('numeric/condensing.py', subdir: 'monoboost/_core/numeric')
py.install_sources('runtime/collective.py', subdir: 'monoboost/_core/runtime')
py.install_sources('tree/stored.py', subdir: 'monoboost/_core/tree')
