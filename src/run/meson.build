core_sources += files(
  'launch.cpp',
  'membership.cpp',
)
capture_sources += files(
  'fallback_output.cpp',
  'fallback_report.cpp',
)
