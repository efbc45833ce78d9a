watcher_sources += files(
  'culprits.cpp',
  'diff.cpp',
  'fate.cpp',
  'gate_checks.cpp',
  'job.cpp',
  'rank_profile.cpp',
  'site_changes.cpp',
  'split.cpp',
)
