suites += 'harm'

foreach name : ['habits', 'sandbox', 'scale', 'scribbler']
  test_programs += executable(
    name,
    name + '.cpp',
    build_rpath: '$ORIGIN',
    cpp_args: program_args,
    dependencies: program_dependencies,
    include_directories: '../programs',
    override_options: as_shipped,
  )
endforeach

test_programs += shared_module('callback', 'callback.c', name_prefix: '', override_options: as_shipped)
test_programs += shared_module(
  'cuda_loader_user',
  'cuda_loader_user.c',
  link_with: shared_library('cuda_loader', 'cuda_loader.c'),
  name_prefix: '',
)
