core_sources += files(
  'event_table.cpp',
  'run_page.cpp',
  'site_table.cpp',
  'tally.cpp',
  'word_map.cpp',
  'wording.cpp',
  'writer.cpp',
)
