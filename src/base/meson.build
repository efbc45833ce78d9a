core_sources += files(
  'options.cpp',
  'size_list.cpp',
  'output_path.cpp',
  'sandbox.cpp',
  'system.cpp',
  'text_buffer.cpp',
  'units.cpp',
)
