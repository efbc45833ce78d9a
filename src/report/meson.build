report_sources += files(
  'command_line.cpp',
  'end.cpp',
  'kernel_files.cpp',
  'ledger_file.cpp',
  'model.cpp',
  'process_builder.cpp',
  'report_builder.cpp',
  'snapshot.cpp',
  'system_facts.cpp',
)
subdir('cluster')
subdir('compare')
subdir('diagnosis')
subdir('formats')
subdir('pressure')
subdir('render')
subdir('symbols')
