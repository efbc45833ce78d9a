watcher_sources += files(
  'output_file.cpp',
  'output_set.cpp',
  'outputs.cpp',
  'run_file.cpp',
  'text_output.cpp',
)
