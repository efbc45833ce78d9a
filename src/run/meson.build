capture_sources += files(
  'fallback_output.cpp',
  'fallback_report.cpp',
  'launch.cpp',
  'membership.cpp',
)
