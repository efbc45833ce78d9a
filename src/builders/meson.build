watcher_sources += files(
  'alarm_builder.cpp',
  'argument_trust.cpp',
  'evidence.cpp',
  'failure_builder.cpp',
  'gate_builder.cpp',
  'masked_value.cpp',
  'process_builder.cpp',
  'report_builder.cpp',
  'secrets.cpp',
  'word_shapes.cpp',
)
