core_sources += files(
  'options.cpp',
  'output_path.cpp',
  'system.cpp',
  'units.cpp',
)
