watcher_sources += files(
  'alarm_builder.cpp',
  'evidence.cpp',
  'failure_builder.cpp',
  'gate_builder.cpp',
  'process_builder.cpp',
  'report_builder.cpp',
  'secrets.cpp',
)
