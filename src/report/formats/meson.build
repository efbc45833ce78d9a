report_sources += files(
  'folded.cpp',
  'formats.cpp',
  'load_report.cpp',
  'markdown.cpp',
  'markdown_syntax.cpp',
  'pprof.cpp',
  'stacks.cpp',
  'utf8.cpp',
  'whole_text.cpp',
)
subdir('page')
