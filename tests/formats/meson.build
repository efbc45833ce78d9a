suites += 'formats'

test_programs += executable(
  'shop',
  'shop.cpp',
  cpp_args: ['-fno-builtin', '-fno-optimize-sibling-calls'],
  include_directories: '../../include',
  override_options: ['debug=true', 'optimization=1'],
)
