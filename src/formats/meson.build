watcher_sources += files(
  'folded.cpp',
  'formats.cpp',
  'markdown.cpp',
  'markdown_syntax.cpp',
  'pprof.cpp',
  'json/load_report.cpp',
  'json/parser.cpp',
  'json/read.cpp',
  'json/write.cpp',
  'text/text.cpp',
)
subdir('html')
