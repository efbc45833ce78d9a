report_sources += files(
  'device_diagnosis.cpp',
  'devices.cpp',
  'diagnosis.cpp',
  'events.cpp',
  'evidence.cpp',
  'failure.cpp',
  'failure_builder.cpp',
  'host_diagnosis.cpp',
  'size_diagnosis.cpp',
)
