chart_js = get_option('chart_js')
if not fs.is_file(chart_js)
  error('Chart.js is missing. Run scripts/install-deps, or set -Dchart_js.')
endif

report_sources += files('html.cpp', 'page_data.cpp')
report_sources += custom_target(
  input: [
    'page.html', 'page.css', chart_js,
    'common.js', 'findings.js', 'timeline.js', 'flame.js', 'tables.js', 'main.js',
  ],
  output: 'page_template.cpp',
  command: [find_program('embed'), '@OUTPUT@', '@INPUT@'],
)
