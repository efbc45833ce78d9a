chart_js = get_option('chart_js')
if not fs.is_file(chart_js)
  error('Chart.js is missing. Run scripts/install-deps, or set -Dchart_js.')
endif

html_template = custom_target(
  input: [
    'report.html', 'report.css', chart_js,
    'common.js', 'findings.js', 'timeline.js', 'flame.js', 'tables.js', 'main.js',
  ],
  output: 'template.cpp',
  command: [find_program('embed'), '@OUTPUT@', '@INPUT@'],
)
