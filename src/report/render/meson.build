report_sources += files(
  'event_text.cpp',
  'failure_json.cpp',
  'holders_text.cpp',
  'json.cpp',
  'site_json.cpp',
  'site_table_text.cpp',
  'summary_text.cpp',
  'text_layout.cpp',
  'usage_text.cpp',
)
