suites += 'gate'

foreach program : [
  {'name': 'gated', 'source': 'gated.c'},
  {'name': 'gated_static', 'source': 'gated.c', 'link_args': ['-static']},
  {'name': 'marks', 'source': 'marks.cpp', 'dependencies': [dependency('threads'), cxx.find_library('dl')]},
]
  test_programs += executable(
    program['name'],
    program['source'],
    c_args: '-fno-builtin',
    cpp_args: '-fno-builtin',
    link_args: program.get('link_args', []),
    dependencies: program.get('dependencies', []),
    include_directories: '../../include',
    override_options: ['debug=true', 'optimization=2'],
  )
endforeach
