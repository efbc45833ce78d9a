core_sources += files(
  'gate_status.cpp',
  'launch.cpp',
  'membership.cpp',
  'protocol.cpp',
  'shared_run.cpp',
  'wording.cpp',
)
recording_sources += files('environment.cpp', 'fallback_output.cpp', 'fallback_report.cpp')
