hook_sources += files(
  'api_call.cpp',
  'array_size.cpp',
  'contexts.cpp',
  'dlsym.cpp',
  'driver.cpp',
  'entry_points.cpp',
  'holdings.cpp',
  'pins.cpp',
  'shadowed_variables.cpp',
  'torch.cpp',
  'virtual_memory.cpp',
)
