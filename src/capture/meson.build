capture_sources += files(
  'confined_libunwind.cpp',
  'events.cpp',
  'extent_table.cpp',
  'limit.cpp',
  'loaded_objects.cpp',
  'mappings.cpp',
  'modules.cpp',
  'other_threads.cpp',
  'phases.cpp',
  'process.cpp',
  'recorder.cpp',
  'rule_probe.cpp',
  'sites.cpp',
  'stack_walker.cpp',
  'thread_state.cpp',
)
subdir('python')
