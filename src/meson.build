locate = find_program('../scripts/helpers/locate')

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
    'MEMWATCH_LIBDIR': '"@0@"'.format(get_option('libdir')),
    'MEMWATCH_VERSION': '"@0@"'.format(meson.project_version()),
  },
)

# Every header that both the library and the watcher compile, so that none that shapes their shared
# memory or their messages can be left out.
shared_headers = run_command(
  'sh', '-c', 'cd "$0" && LC_ALL=C ls arch/*.h base/*.h ledger/*.h run/*.h', meson.current_source_dir(),
  check: true,
).stdout().split()
layout_tag = custom_target(
  input: shared_headers,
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
  '-U_FILE_OFFSET_BITS',  # It would rename mmap to mmap64.
]

assertions = ['-DMEMWATCH_ASSERTIONS=1']
if get_option('buildtype') == 'debug'
  freestanding_args += assertions
endif

# The .cpp files of each target, by folder.
sources = {}
foreach target, folders : {
  'core': {
    'base': [
      'assertion', 'options', 'output_path', 'sandbox', 'size_list', 'system', 'text_buffer',
      'units', 'word_map',
    ],
    'ledger': ['writer'],
    'run': [
      'gate_status', 'launch', 'membership', 'program_file', 'protocol', 'shared_run', 'wording',
    ],
  },
  'recording': {
    'run': ['environment', 'fallback_output', 'fallback_report'],
    'unwind': ['confined_libunwind', 'loaded_objects', 'modules', 'rule_probe', 'stack_walker'],
    'python': [
      'evaluations', 'function_records', 'interpreter', 'layout', 'line_table', 'objects',
      'python_stack',
    ],
    'record': [
      'allowance', 'event_table', 'events', 'extent_table', 'limit', 'mappings', 'other_threads',
      'phases', 'process', 'recorder', 'site_table', 'sites', 'tally', 'thread_state',
    ],
  },
  'hooks': {
    'hooks': [
      'api', 'child_environment', 'children', 'heap', 'lifecycle', 'mappings', 'memory_locks',
      'next_allocator', 'operator_new', 'sandbox', 'sanitizer',
    ],
    # In a program that has libstdc++, this would replace the real function.
    'base': ['range_check'],
  },
  'cuda_hooks': {
    'hooks/cuda': [
      'api_call', 'array_size', 'contexts', 'dlsym', 'driver', 'entry_points', 'holdings', 'pins',
      'shadowed_variables', 'torch', 'virtual_memory',
    ],
  },
  'watcher': {
    'model': ['end', 'memory', 'report'],
    'naming': ['call_site', 'operation', 'pass_through', 'python_names', 'site_key', 'site_sums'],
    'diagnosis': ['advice', 'device', 'device_shares', 'diagnosis', 'host', 'kills', 'size'],
    'compare': [
      'culprits', 'diff', 'fate', 'gate_checks', 'job', 'rank_profile', 'site_changes', 'split',
    ],
    'kernel': [
      'cgroup', 'files', 'nvml', 'oom_candidates', 'oom_counters', 'process_handle', 'system_facts',
    ],
    'snapshot': [
      'catalog', 'devices', 'events', 'growth', 'ledger_file', 'losses', 'phases', 'residency',
      'snapshot',
    ],
    'symbols': ['function_name', 'module_symbols', 'source_index', 'symbolizer'],
    'builders': [
      'alarm_builder', 'argument_trust', 'evidence', 'failure_builder', 'gate_builder',
      'masked_value', 'process_builder', 'report_builder', 'secrets', 'word_shapes',
    ],
    'findings': [
      'alarm', 'diff', 'event', 'findings', 'gate', 'job', 'phases', 'processes', 'ranks',
      'site_table', 'stacks', 'summary', 'usage',
    ],
    'formats/text': ['text'],
    'formats/json': ['load_report', 'parser', 'read', 'write'],
    'formats/html': ['data', 'html'],
    'formats': ['folded', 'formats', 'markdown', 'markdown_syntax', 'pprof'],
    'output': ['output_file', 'output_set', 'outputs', 'run_file', 'text_output'],
    'watcher': [
      'alarms', 'allowance', 'early_warning', 'event_printer', 'join_listener', 'launches',
      'pressure_monitor', 'process_table', 'reporter', 'run_gate', 'run_ranks', 'symbol_worker',
      'timeline', 'watcher',
    ],
  },
  'cli': {
    'cli': [
      'ask_command', 'diff_command', 'main', 'merge_command', 'program_check', 'report_command',
      'run_command', 'signal_relay', 'watch_command',
    ],
  },
}
  found = []
  foreach folder, names : folders
    foreach name : names
      found += files(folder / name + '.cpp')
    endforeach
  endforeach
  sources += {target: found}
endforeach
subdir('formats/html')
core_sources = [layout_tag, sources['core']]
hook_sources = [sources['hooks'], has_cuda ? sources['cuda_hooks'] : []]
watcher_sources = [sources['watcher'], html_template]

core = static_library(
  'core',
  core_sources,
  cpp_args: freestanding_args,
  dependencies: source_headers,
  gnu_symbol_visibility: 'hidden',
)

# unwind/confined_libunwind.cpp answers these calls in place of libc.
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

recording = static_library(
  'recording',
  sources['recording'],
  cpp_args: freestanding_args + ['-isystem', libunwind_headers],
  dependencies: source_headers,
  gnu_symbol_visibility: 'hidden',
  link_with: confined_libunwind,
)

watcher_dependencies = [
  source_headers,
  # Line tables only, unless it is being debugged: types are a quarter of the watcher's build.
  declare_dependency(compile_args: get_option('buildtype') == 'debugoptimized' ? ['-g1'] : []),
  cxx.find_library('dl', required: false),
  dependency('libelf', include_type: 'system'),
  dependency('libdw', include_type: 'system'),
  dependency('nlohmann_json', include_type: 'system'),
  dependency('spdlog', version: '>=1.10', include_type: 'system'),
  dependency('threads'),
  dependency('zlib', include_type: 'system'),
]
watcher_library = declare_dependency(
  dependencies: watcher_dependencies,
  link_with: [
    static_library(
      'watcher',
      watcher_sources,
      cpp_pch: '../pch/libraries.h',
      dependencies: watcher_dependencies,
    ),
    core,
  ],
)
