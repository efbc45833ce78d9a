hook_sources += files(
  'api.cpp',
  'children.cpp',
  'heap.cpp',
  'lifecycle.cpp',
  'mappings.cpp',
  'next_allocator.cpp',
  'operator_new.cpp',
  'sandbox.cpp',
  'sanitizer.cpp',
)
if has_cuda
  subdir('cuda')
endif
