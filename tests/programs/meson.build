# Optimised and with symbols in every build type, since that is what the tests are about.
as_shipped = ['debug=true', 'optimization=2']
program_args = cxx.get_supported_arguments(
  '-fno-builtin',
  '-fsized-deallocation',
  '-Wno-sized-deallocation',
)
libdl = cxx.find_library('dl', required: false)
threads = dependency('threads')
scenario_headers = declare_dependency(include_directories: ['../support', '../../include'])
every_frame = ['-fno-optimize-sibling-calls']

test_programs = []
foreach name, program : {
  'api': {'source': 'api.c', 'options': ['c_std=c99', 'warning_level=3', 'werror=true']},
  'failures': {},
  'family': {},
  'figures': {},
  'gated': {'source': 'gated.c'},
  'gated_static': {'source': 'gated.c', 'link_args': '-static'},
  'habits': {'rpath': '$ORIGIN'},
  'hazards': {},
  'hog': {},
  'steady': {},
  'lifecycle': {},
  # It must not need libstdc++, which alone would take most of the limit on locked memory.
  'locks': {'args': ['-fno-exceptions']},
  'long_tail': {},
  'mapper': {},
  'marks': {},
  'names': {},
  'nothing': {'source': 'nothing.c'},
  'plugin_host': {'source': 'plugin_host.c'},
  'python_host': {'source': 'python_host.c', 'options': ['optimization=1']},
  'rank': {'source': 'rank.c'},
  'replaced_new': {},
  'sandbox': {},
  'scale': {'rpath': '$ORIGIN'},
  'scribbler': {},
  'shop': {'args': every_frame, 'options': ['optimization=1']},
  'stacks': {'args': ['-fomit-frame-pointer']},
  'stacks_with_frame_pointers': {'source': 'stacks.cpp', 'args': ['-fno-omit-frame-pointer']},
  'starts': {},
  'static_program': {'source': 'static_program.c', 'link_args': '-static'},
  'thresholds': {},
  'train': {},
}
  test_programs += executable(
    name,
    program.get('source', name + '.cpp'),
    build_rpath: program.get('rpath', ''),
    c_args: '-fno-builtin',
    cpp_args: program_args + program.get('args', []),
    dependencies: [libdl, scenario_headers, threads],
    link_args: program.get('link_args', []),
    override_options: as_shipped + program.get('options', []),
  )
endforeach

foreach name, frame_bytes : {'plugin_a': 256, 'plugin_b': 512}
  test_programs += shared_module(
    name,
    'plugin.cpp',
    cpp_args: ['-DNAME=in_' + name, '-DFRAME_BYTES=@0@'.format(frame_bytes)],
    dependencies: scenario_headers,
    name_prefix: '',
    override_options: as_shipped,
  )
endforeach

test_programs += [
  shared_module('callback', 'callback.c', name_prefix: '', override_options: as_shipped),
  shared_module(
    'cuda_loader_user',
    'cuda_loader_user.c',
    link_with: shared_library('cuda_loader', 'cuda_loader.c'),
    name_prefix: '',
  ),
  shared_module(
    'python_probe',
    'python_probe.c',
    c_args: ['-O1', '-g', '-fno-builtin', every_frame],
    name_prefix: '',
  ),
]

if has_cuda
  subdir('cuda')
endif
