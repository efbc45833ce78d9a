report_sources += files(
  'fate.cpp',
  'rank_text.cpp',
  'run_ranks.cpp',
  'split.cpp',
)
