# Each NAME_fuzzer.cpp is a target, and the script NAME.seeds writes its first inputs.
fuzz_sources = run_command(
  'sh', '-c', 'cd "$0" && ls *_fuzzer.cpp', meson.current_source_dir(),
  check: true,
).stdout().split()

# The fuzz suite has a clang build of its own. In any other, this is only for the linter.
if cxx.get_id() != 'clang' or get_option('b_sanitize') == 'none'
  static_library('fuzz_targets', fuzz_sources, dependencies: watcher_library, build_by_default: false)
  subdir_done()
endif

# Compiled again as one library, with none of the watched program's flags.
fuzzed = static_library(
  'fuzzed',
  [core_sources, watcher_sources],
  cpp_pch: '../../pch/libraries.h',
  dependencies: watcher_dependencies,
)
fuzzers = []
foreach source : fuzz_sources
  fuzzers += executable(
    fs.stem(source),
    source,
    dependencies: watcher_dependencies,
    link_args: '-fsanitize=fuzzer',
    link_with: fuzzed,
  )
endforeach
alias_target('fuzzers', fuzzers)
