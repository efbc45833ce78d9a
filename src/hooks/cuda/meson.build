hook_sources += files(
  'device.cpp',
  'runtime.cpp',
)
