report_sources += files(
  'device_diagnosis.cpp',
  'device_state.cpp',
  'devices.cpp',
  'diagnosis.cpp',
  'events.cpp',
  'evidence.cpp',
  'failure.cpp',
  'failure_builder.cpp',
  'host_diagnosis.cpp',
  'nvml.cpp',
  'size_diagnosis.cpp',
)
