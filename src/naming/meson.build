watcher_sources += files(
  'call_site.cpp',
  'operation.cpp',
  'pass_through.cpp',
  'python_names.cpp',
  'site_key.cpp',
  'site_sums.cpp',
)
