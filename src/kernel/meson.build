watcher_sources += files(
  'cgroup.cpp',
  'files.cpp',
  'nvml.cpp',
  'oom_candidates.cpp',
  'oom_counters.cpp',
  'process_handle.cpp',
  'system_facts.cpp',
)
