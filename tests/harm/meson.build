foreach name : ['scribbler']
  test_programs += executable(
    name,
    name + '.cpp',
    cpp_args: program_args,
    dependencies: program_dependencies,
    include_directories: '../programs',
    override_options: as_shipped,
  )
endforeach
