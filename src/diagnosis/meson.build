watcher_sources += files(
  'advice.cpp',
  'device.cpp',
  'device_shares.cpp',
  'diagnosis.cpp',
  'host.cpp',
  'kills.cpp',
  'size.cpp',
)
