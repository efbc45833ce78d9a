watcher_sources += files(
  'catalog.cpp',
  'devices.cpp',
  'events.cpp',
  'growth.cpp',
  'ledger_file.cpp',
  'losses.cpp',
  'phases.cpp',
  'residency.cpp',
  'snapshot.cpp',
)
