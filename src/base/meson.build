core_sources += files(
  'options.cpp',
  'output_path.cpp',
  'sandbox.cpp',
  'size_list.cpp',
  'system.cpp',
  'text_buffer.cpp',
  'units.cpp',
  'word_map.cpp',
)
