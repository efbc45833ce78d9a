# Optimised and with symbols in every build type, since that is what the tests are about.
as_shipped = ['debug=true', 'optimization=2']
program_args = cxx.get_supported_arguments(
  '-fno-builtin',
  '-fsized-deallocation',
  '-Wno-sized-deallocation',
)
program_dependencies = [dependency('threads'), cxx.find_library('dl')]

foreach program : [
  {'name': 'api', 'source': 'api.c', 'options': ['c_std=c99', 'warning_level=3', 'werror=true']},
  {'name': 'nothing', 'source': 'nothing.c'},
  {'name': 'plugin_host', 'source': 'plugin_host.c'},
  {'name': 'failures'},
  {'name': 'figures'},
  {'name': 'hazards'},
  {'name': 'lifecycle'},
  {'name': 'long_tail'},
  {'name': 'names'},
  {'name': 'replaced_new'},
  {'name': 'thresholds'},
  {'name': 'train'},
  {'name': 'stacks', 'args': ['-fomit-frame-pointer']},
  {'name': 'stacks_with_frame_pointers', 'source': 'stacks.cpp', 'args': ['-fno-omit-frame-pointer']},
]
  test_programs += executable(
    program['name'],
    program.get('source', program['name'] + '.cpp'),
    cpp_args: program_args + program.get('args', []),
    dependencies: program_dependencies,
    include_directories: '../../include',
    override_options: as_shipped + program.get('options', []),
  )
endforeach

foreach name, frame_bytes : {'plugin_a': 256, 'plugin_b': 512}
  test_programs += shared_module(
    name,
    'plugin.cpp',
    cpp_args: ['-DNAME=in_' + name, '-DFRAME_BYTES=@0@'.format(frame_bytes)],
    name_prefix: '',
    override_options: as_shipped,
  )
endforeach

test_programs += man_page  # A test installs it.
suites += 'e2e'
