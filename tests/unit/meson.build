catch2 = dependency('catch2', include_type: 'system', required: get_option('tests'))
if not catch2.found()
  subdir_done()
endif

# Catch2's macros take several times as long to compile with optimisation.
quick = ['optimization=0', 'debug=false']
catch_main = static_library('catch_main', 'main.cpp', dependencies: catch2, override_options: quick)

# The tables' own code is compiled again, with its assertions and for ThreadSanitizer. The rest of
# the library stays out: its libunwind would take over the tests' exceptions.
table_sources = [core_sources]
foreach name : ['event_table', 'extent_table', 'site_table', 'tally']
  table_sources += '../../src/record' / name + '.cpp'
endforeach

unit_sources = [
  'base_test.cpp',
  'builders_test.cpp',
  'diagnosis_test.cpp',
  'json_test.cpp',
  'kernel_test.cpp',
  'size_list_test.cpp',
  'snapshot_test.cpp',
  'symbols_test.cpp',
  'tables_test.cpp',
  'watcher_test.cpp',
]
unit = executable(
  'unit',
  [unit_sources, table_sources],
  cpp_args: [assertions, '-DMEMWATCH_SCHEMA="@0@"'.format(meson.project_source_root() / 'docs/report.schema.json')],
  dependencies: [catch2, watcher_library],
  link_with: catch_main,
  override_options: quick,
)
test('unit', unit, timeout: 300)

races = executable(
  'races',
  ['races_test.cpp', table_sources],
  cpp_args: ['-fsanitize=thread', '-g1', assertions],
  dependencies: [catch2, source_headers, dependency('threads')],
  link_args: '-fsanitize=thread',
  link_with: catch_main,
  override_options: quick,
)
# Before gcc 14, its runtime cannot start where the kernel randomises more than 28 address bits.
# Containers often forbid turning that off.
fixed_addresses = ['setarch', '-R']
launcher = run_command('env', fixed_addresses, 'true', check: false).returncode() == 0 ? fixed_addresses : []
test('races', find_program('env'), args: [launcher, races], timeout: 60)
