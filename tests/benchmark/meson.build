benchmark_programs = {'calls': [], 'churn': [], 'patterns': []}
if has_cuda
  benchmark_programs += {'device_calls': [mock_runtimes['13'], mock_driver]}
endif

built = []
foreach name, libraries : benchmark_programs
  built += executable(
    name,
    name + '.cpp',
    build_by_default: false,
    dependencies: [cuda_headers, libdl, scenario_headers, threads],
    link_args: '-Wl,--no-as-needed',
    link_with: libraries,
    override_options: as_shipped,
  )
endforeach
alias_target('benchmark-programs', built)
