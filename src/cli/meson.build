cli_sources += files(
  'ask_command.cpp',
  'diff_command.cpp',
  'main.cpp',
  'merge_command.cpp',
  'program_check.cpp',
  'report_command.cpp',
  'run_command.cpp',
  'signal_relay.cpp',
  'watch_command.cpp',
)
