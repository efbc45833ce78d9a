watcher_sources += files(
  'function_name.cpp',
  'module_symbols.cpp',
  'source_index.cpp',
  'symbolizer.cpp',
)
