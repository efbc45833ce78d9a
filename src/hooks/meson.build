hook_sources += files(
  'api.cpp',
  'heap.cpp',
  'lifecycle.cpp',
  'next_allocator.cpp',
  'operator_new.cpp',
)
if has_cuda
  subdir('cuda')
endif
