watcher_sources += files(
  'culprits.cpp',
  'diff.cpp',
  'fate.cpp',
  'job.cpp',
  'profile.cpp',
  'rank_profile.cpp',
  'site_changes.cpp',
  'split.cpp',
)
