report_sources += files(
  'culprits.cpp',
  'diff.cpp',
  'diff_text.cpp',
  'gate_checks.cpp',
  'profile.cpp',
  'site_changes.cpp',
  'site_key.cpp',
)
