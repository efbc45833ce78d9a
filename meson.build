project(
  'memwatch',
  ['c', 'cpp'],
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=2'],
)

cxx = meson.get_compiler('cpp')
fs = import('fs')

subdir('src')

# Here, so that both are at the top of the build directory.
library = shared_library(
  'memwatch',
  hook_sources,
  cpp_args: freestanding_args + ['-fno-builtin', '-fno-optimize-sibling-calls'],
  dependencies: [source_headers, cuda_headers],
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'src/hooks/exports.map',
    '-Wl,-z,now,-z,nodelete,--gc-sections',
  ],
  link_depends: 'src/hooks/exports.map',
  link_language: 'c',
  link_with: [capture, core],
  install: true,
)

watcher = executable(
  'memwatch',
  cli_sources,
  dependencies: [report, dependency('CLI11', include_type: 'system'), dependency('threads')],
  link_args: '-Wl,--export-dynamic-symbol=memwatch_never_watch',
  install: true,
)

install_headers('include/memwatch/memwatch.h', subdir: 'memwatch')

if not get_option('tests').disabled()
  subdir('tests')
endif
