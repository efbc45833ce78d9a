locate = find_program('../scripts/locate')

found = run_command(locate, 'libunwind', get_option('libunwind_root'), check: false)
if found.returncode() != 0
  error('LLVM\'s static libunwind is missing. Run scripts/install-deps, or set -Dlibunwind_root.')
endif
libunwind_archive = found.stdout().split('\n')[0]
libunwind_headers = found.stdout().split('\n')[1]

found = run_command(locate, 'cuda', get_option('toolkit_root'), check: false)
has_cuda = get_option('cuda').require(
  found.returncode() == 0,
  error_message: 'no CUDA headers. Run scripts/install-deps, or set -Dtoolkit_root.',
).allowed()
toolkit_root = found.stdout().strip()
cuda_headers = declare_dependency(compile_args: has_cuda ? ['-isystem', toolkit_root / 'include'] : [])
summary({'libunwind': libunwind_archive, 'CUDA headers': has_cuda ? toolkit_root : 'none'})

configure_file(
  output: 'config.h',
  configuration: {
    'MEMWATCH_HAS_CUDA': has_cuda.to_int(),
    'MEMWATCH_VERSION': '"@0@"'.format(meson.project_version()),
  },
)

layout_tag = custom_target(
  input: ['ledger/layout.h', 'ledger/run_page.h', 'ledger/space.h'],
  output: 'layout_tag.h',
  command: [
    'sh', '-c', 'echo "#define MEMWATCH_LAYOUT_TAG 0x$(cat "$@" | sha256sum | cut -c-16)"',
    'sh', '@INPUT@',
  ],
  capture: true,
)

source_headers = declare_dependency(include_directories: include_directories('.', '../include'))

# For code that runs inside the watched program, which may need nothing but libc.
freestanding_args = [
  '-fno-exceptions',
  '-fno-rtti',
  '-fno-threadsafe-statics',
  '-fasynchronous-unwind-tables',
  '-ftls-model=initial-exec',
  '-fno-plt',
  '-ffunction-sections',
  '-fdata-sections',
  '-U_GLIBCXX_ASSERTIONS',
]

core_sources = files(
  'base/options.cpp',
  'base/output_path.cpp',
  'base/system.cpp',
  'base/units.cpp',
  'ledger/event_table.cpp',
  'ledger/run_page.cpp',
  'ledger/site_table.cpp',
  'ledger/tally.cpp',
  'ledger/wording.cpp',
  'ledger/writer.cpp',
) + [layout_tag]

core = static_library(
  'core',
  core_sources,
  cpp_args: freestanding_args,
  dependencies: source_headers,
  gnu_symbol_visibility: 'hidden',
)

# capture/confined_libunwind.cpp answers these calls in place of libc.
renames = []
foreach name : [
  '__assert_fail', '__fprintf_chk', 'abort', 'dl_iterate_phdr', 'dladdr', 'dlsym', 'fflush',
  'fprintf', 'free', 'fwrite', 'malloc', 'pthread_rwlock_rdlock', 'pthread_rwlock_unlock',
  'pthread_rwlock_wrlock',
]
  renames += ['--redefine-sym', name + '=confined_' + name.strip('_')]
endforeach
confined_libunwind = custom_target(
  input: libunwind_archive,
  output: 'libconfined_unwind.a',
  command: [find_program('objcopy'), renames, '@INPUT@', '@OUTPUT@'],
)

capture = static_library(
  'capture',
  files(
    'capture/confined_libunwind.cpp',
    'capture/events.cpp',
    'capture/loaded_objects.cpp',
    'capture/modules.cpp',
    'capture/process.cpp',
    'capture/recorder.cpp',
    'capture/rule_cache.cpp',
    'capture/rule_probe.cpp',
    'capture/sites.cpp',
    'capture/stack_walker.cpp',
    'capture/thread_state.cpp',
    'run/fallback_output.cpp',
    'run/fallback_report.cpp',
    'run/launch.cpp',
    'run/membership.cpp',
  ),
  cpp_args: freestanding_args + ['-isystem', libunwind_headers],
  dependencies: source_headers,
  gnu_symbol_visibility: 'hidden',
  link_with: confined_libunwind,
)

hook_sources = files(
  'hooks/api.cpp',
  'hooks/heap.cpp',
  'hooks/lifecycle.cpp',
  'hooks/next_allocator.cpp',
  'hooks/operator_new.cpp',
)
if has_cuda
  hook_sources += files('hooks/cuda/device.cpp', 'hooks/cuda/runtime.cpp')
endif

report_dependencies = [
  source_headers,
  dependency('libdw', include_type: 'system'),
  dependency('nlohmann_json', include_type: 'system'),
  dependency('spdlog', version: '>=1.10', include_type: 'system'),
]
report = declare_dependency(
  dependencies: report_dependencies,
  link_with: [
    static_library(
      'report',
      files(
        'report/call_site.cpp',
        'report/command_line.cpp',
        'report/device_diagnosis.cpp',
        'report/diagnosis.cpp',
        'report/event_text.cpp',
        'report/function_name.cpp',
        'report/host_diagnosis.cpp',
        'report/json.cpp',
        'report/ledger_file.cpp',
        'report/model.cpp',
        'report/module_symbols.cpp',
        'report/plumbing.cpp',
        'report/process_builder.cpp',
        'report/report_builder.cpp',
        'report/site_table_text.cpp',
        'report/size_diagnosis.cpp',
        'report/snapshot.cpp',
        'report/source_index.cpp',
        'report/summary_text.cpp',
        'report/symbolizer.cpp',
        'report/system_facts.cpp',
        'report/text_layout.cpp',
        'report/watched_process.cpp',
      ),
      dependencies: report_dependencies,
    ),
    core,
  ],
)

cli_sources = files(
  'cli/intake.cpp',
  'cli/isolation.cpp',
  'cli/main.cpp',
  'cli/process_handle.cpp',
  'cli/report_file.cpp',
  'cli/reporter.cpp',
  'cli/roster.cpp',
  'cli/text_output.cpp',
  'cli/watcher.cpp',
)
