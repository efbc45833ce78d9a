watcher_sources += files(
  'alarms.cpp',
  'event_printer.cpp',
  'join_listener.cpp',
  'launches.cpp',
  'pressure_monitor.cpp',
  'process_table.cpp',
  'reporter.cpp',
  'run_gate.cpp',
  'run_ranks.cpp',
  'symbol_worker.cpp',
  'timeline.cpp',
  'watcher.cpp',
)
