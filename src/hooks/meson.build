hook_sources += files(
  'api.cpp',
  'children.cpp',
  'heap.cpp',
  'lifecycle.cpp',
  'mappings.cpp',
  'next_allocator.cpp',
  'operator_new.cpp',
  'range_check.cpp',
  'sandbox.cpp',
  'sanitizer.cpp',
  'shadowed_variables.cpp',
)
if has_cuda
  subdir('cuda')
endif
