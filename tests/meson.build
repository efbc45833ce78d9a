pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))

# Each folder adds its programs to test_programs, and its pytest folder to suites.
test_programs = []
suites = []
foreach folder : ['unit', 'programs', 'cuda', 'benchmark', 'python', 'tree', 'harm', 'fuzz', 'gate', 'formats', 'cluster']
  subdir(folder)
endforeach

if pytest.found()
  foreach suite : suites
    test(
      suite,
      pytest,
      args: ['-q', '-ra', '-p', 'no:cacheprovider', '--build-dir', meson.project_build_root(), meson.current_source_dir() / suite],
      depends: [library, watcher, test_programs],
      timeout: 600,
    )
  endforeach
else
  warning('pytest is missing, so the end-to-end tests are left out. Run scripts/install-deps.')
endif
