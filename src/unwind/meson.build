recording_sources += files(
  'confined_libunwind.cpp',
  'loaded_objects.cpp',
  'modules.cpp',
  'rule_probe.cpp',
  'stack_walker.cpp',
)
