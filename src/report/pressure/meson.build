report_sources += files(
  'alarm_advice.cpp',
  'alarm_builder.cpp',
  'cgroup.cpp',
  'growth.cpp',
  'residency.cpp',
)
