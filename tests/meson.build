pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))

foreach folder : ['unit', 'programs', 'benchmark', 'fuzz']
  subdir(folder)
endforeach

if not pytest.found()
  warning('pytest is missing, so the end-to-end tests are left out. Run scripts/install-deps.')
  subdir_done()
endif

# Every folder of test_*.py is a quick suite, except system.
pytest_folders = run_command(
  'sh', '-c', 'cd "$0" && dirname */test_*.py | grep -vx system | uniq', meson.current_source_dir(),
  check: true,
).stdout().split()

foreach folder : pytest_folders
  test(
    folder,
    pytest,
    args: ['--build-dir=' + meson.project_build_root(), meson.current_source_dir() / folder],
    depends: [library, watcher, man_page, test_programs],
    suite: 'pytest',
    timeout: 600,
  )
endforeach
