report_sources += files(
  'call_site.cpp',
  'catalog.cpp',
  'function_name.cpp',
  'module_symbols.cpp',
  'plumbing.cpp',
  'source_index.cpp',
  'symbolizer.cpp',
)
