report_sources += files(
  'fate.cpp',
  'job.cpp',
  'job_json.cpp',
  'job_text.cpp',
  'rank_profile.cpp',
  'rank_text.cpp',
  'run_ranks.cpp',
  'split.cpp',
)
