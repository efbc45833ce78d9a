report_sources += files(
  'site_key.cpp',
)
