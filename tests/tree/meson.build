suites += 'tree'

foreach name : ['family', 'hog', 'mapper']
  test_programs += executable(
    name,
    name + '.cpp',
    cpp_args: '-fno-builtin',
    dependencies: dependency('threads'),
    override_options: ['debug=true', 'optimization=2'],
  )
endforeach

test_programs += executable('static_program', 'static_program.c', link_args: '-static')
