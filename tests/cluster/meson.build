suites += 'cluster'

test_programs += executable(
  'rank',
  'rank.c',
  c_args: '-fno-builtin',
  override_options: ['debug=true', 'optimization=2'],
)
