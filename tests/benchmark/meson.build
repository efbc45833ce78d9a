foreach name : ['children', 'churn']
  executable(
    name,
    name + '.cpp',
    build_by_default: false,
    dependencies: dependency('threads'),
    include_directories: '../programs',
    override_options: ['debug=true', 'optimization=2'],
  )
endforeach
