recording_sources += files(
  'evaluations.cpp',
  'function_records.cpp',
  'interpreter.cpp',
  'layout.cpp',
  'line_table.cpp',
  'objects.cpp',
  'python_stack.cpp',
)
