project(
  'memwatch',
  ['c', 'cpp'],
  version: '0.1.0',
  meson_version: '>=0.63',
  default_options: [
    'buildtype=debugoptimized',
    'cpp_std=c++20',
    'pkgconfig.relocatable=true',
    'warning_level=2',
  ],
)

cxx = meson.get_compiler('cpp')
fs = import('fs')

subdir('src')

# Before glibc 2.34, dlsym and pthread_create are in libraries of their own. The hooks for them look
# only among the objects that are loaded at the start, so both must be, whatever the program links.
split_libc = cxx.has_function('dlsym') ? [] : [
  '-Wl,--push-state,--no-as-needed,-l:libdl.so.2,-l:libpthread.so.0,--pop-state',
]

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
    split_libc,
  ],
  link_depends: 'src/hooks/exports.map',
  link_language: 'c',
  link_with: [recording, core],
  install: true,
)

watcher = executable(
  'memwatch',
  sources['cli'],
  cpp_pch: 'pch/libraries.h',
  dependencies: [watcher_library, dependency('CLI11', include_type: 'system')],
  link_args: '-Wl,--export-dynamic-symbol=memwatch_never_watch',
  install: true,
)

install_headers('include/memwatch/memwatch.h', subdir: 'memwatch')

man_page = custom_target(
  output: 'memwatch.1',
  command: [find_program('scripts/helpers/write-man-page'), watcher],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

# The library is preloaded, never linked.
import('pkgconfig').generate(
  name: 'memwatch',
  description: 'Explains failed allocations, and shows where a program\'s memory went',
  libraries: '-ldl',
  variables: {'preload': '${prefix}' / get_option('libdir') / 'libmemwatch.so'},
)

if not get_option('tests').disabled()
  subdir('tests')
endif
