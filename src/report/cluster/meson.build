report_sources += files(
  'fate.cpp',
  'rank_text.cpp',
  'split.cpp',
)
