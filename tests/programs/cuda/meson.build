subdir('mock')

# With source lines in every build type, since the tests look for them.
runtime_program = static_library(
  'runtime_program',
  'runtime.cpp',
  dependencies: [cuda_headers, scenario_headers],
  override_options: 'debug=true',
)
runtime_objects = runtime_program.extract_all_objects(recursive: false)

foreach name, runtime : {'shared': mock_runtimes['13'], 'static': mock_static_runtime}
  test_programs += executable(
    'mock_' + name,
    objects: runtime_objects,
    dependencies: [libdl, threads],
    link_language: 'cpp',
    link_with: runtime,
  )
endforeach

foreach name, cache : mock_caches
  test_programs += executable(
    'tensors_' + name,
    'tensors.cpp',
    dependencies: scenario_headers,
    link_with: cache,
  )
endforeach

foreach major : ['12', '13']
  test_programs += shared_module(
    'plugin' + major,
    'plugin.cpp',
    dependencies: cuda_headers,
    link_with: mock_runtimes[major],
  )
endforeach

last_layer = shared_library('layer_last', 'layer.cpp', cpp_args: '-DLAYER=2', dependencies: libdl)
test_programs += [
  mock_runtimes['11'],
  shared_module(
    'layer_first',
    'layer.cpp',
    cpp_args: '-DLAYER=1',
    dependencies: libdl,
    link_with: last_layer,
  ),
  executable('loader', 'loader.cpp', dependencies: [libdl, scenario_headers]),
  executable(
    'driver',
    'driver.cpp',
    dependencies: [mock_headers, scenario_headers, libdl],
    link_with: [mock_driver, mock_runtimes['13']],
  ),
]

# NVIDIA's own runtime, where the toolkit or its package has one. The copy lets a build be moved.
real_runtimes = {}
foreach folder : ['lib64', 'lib', 'lib/x86_64-linux-gnu']
  static_runtime = toolkit_root / folder / 'libcudart_static.a'
  foreach soname : ['libcudart.so.12', 'libcudart.so.13']
    if real_runtimes.keys().length() == 0 and fs.exists(static_runtime) and fs.exists(toolkit_root / folder / soname)
      configure_file(input: toolkit_root / folder / soname, output: soname, copy: true)
      real_runtimes = {
        'shared': [meson.current_build_dir() / soname],
        'static': [static_runtime, '-lrt'],
      }
    endif
  endforeach
endforeach

nvcc = find_program(toolkit_root / 'bin/nvcc', required: false)
foreach name, arguments : real_runtimes
  test_programs += [
    executable(
      'real_' + name,
      objects: runtime_objects,
      dependencies: [libdl, threads],
      build_rpath: '$ORIGIN',
      link_args: arguments,
      link_language: 'cpp',
    ),
    executable(
      'real_table_' + name,
      'real_runtime_table.cpp',
      dependencies: [mock_headers, scenario_headers, libdl, threads],
      build_rpath: '$ORIGIN',
      link_args: arguments,
    ),
  ]
  # Built on request, since nvcc refuses host compilers that are newer than itself.
  if nvcc.found()
    custom_target(
      'nvcc_' + name,
      input: 'kernel.cu',
      output: 'nvcc_' + name,
      command: [nvcc, '-g', '--cudart', name, '-Xlinker', '-rpath,$ORIGIN', '@INPUT@', '-o', '@OUTPUT@'],
    )
  endif
endforeach
