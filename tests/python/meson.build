test_programs += [
  shared_module('python_probe', 'probe.c', name_prefix: '', c_args: ['-O1', '-g', '-fno-builtin', '-fno-optimize-sibling-calls']),
  executable('python_host', 'host.c', c_args: ['-O1', '-g'], dependencies: cxx.find_library('dl')),
]
suites += 'python'
