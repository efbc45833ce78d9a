cli_sources += files(
  'intake.cpp',
  'isolation.cpp',
  'main.cpp',
  'process_handle.cpp',
  'report_file.cpp',
  'reporter.cpp',
  'roster.cpp',
  'text_output.cpp',
  'watcher.cpp',
)
