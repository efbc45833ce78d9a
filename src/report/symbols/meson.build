report_sources += files(
  'call_site.cpp',
  'catalog.cpp',
  'function_name.cpp',
  'module_symbols.cpp',
  'operation.cpp',
  'plumbing.cpp',
  'python_names.cpp',
  'source_index.cpp',
  'symbolizer.cpp',
)
