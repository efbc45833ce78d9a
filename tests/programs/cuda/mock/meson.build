mock_headers = [source_headers, cuda_headers]
# Calls within NVIDIA's libraries do not go through their exports.
bind_inside = ['-Wl,-Bsymbolic']

mock_driver = shared_library(
  'cuda',
  'driver.cpp',
  dependencies: mock_headers,
  link_args: bind_inside,
  soversion: 1,
)

mock_runtimes = {}
foreach major : ['11', '12', '13']
  mock_runtimes += {
    major: shared_library(
      'cudart' + major,
      'runtime.cpp',
      cpp_args: '-DMOCK_VERSION=@0@080'.format(major),
      dependencies: [mock_headers, libdl],
      link_args: bind_inside + ['-Wl,--default-symver'],
    ),
  }
endforeach

# With no debug information, as NVIDIA ships it.
mock_static_runtime = static_library(
  'static_runtime',
  'runtime.cpp',
  cpp_args: ['-DMOCK_VERSION=13000', '-g0'],
  dependencies: [mock_headers, libdl],
  gnu_symbol_visibility: 'hidden',
)

# Without symbol versions, it can be preloaded over the runtime that PyTorch brings.
mock_preloaded_runtime = shared_library(
  'cudart_preloaded',
  objects: mock_runtimes['13'].extract_all_objects(recursive: false),
  dependencies: libdl,
  link_args: bind_inside,
  link_language: 'cpp',
)

mock_profiler = shared_library('c10', 'torch_profiler.cpp')
mock_caches = {}
foreach name, arguments : {'known': ['-DREPORTS'], 'unknown': []}
  mock_caches += {
    name: shared_library(
      'c10_cuda_' + name,
      'torch_cache.cpp',
      cpp_args: arguments,
      dependencies: cuda_headers,
      link_with: [mock_profiler, mock_runtimes['13']],
    ),
  }
endforeach

test_programs += [
  mock_driver,
  mock_preloaded_runtime,
  shared_library('nvidia-ml', 'nvml.cpp', soversion: 1),
]
