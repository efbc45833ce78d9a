core_sources += files(
  'assertion.cpp',
  'options.cpp',
  'output_path.cpp',
  'sandbox.cpp',
  'size_list.cpp',
  'system.cpp',
  'text_buffer.cpp',
  'units.cpp',
  'word_map.cpp',
)

# Only for the shared library: in a program that has libstdc++, it would replace the real function.
hook_sources += files('range_check.cpp')
