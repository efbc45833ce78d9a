watcher_sources += files('end.cpp', 'failure.cpp', 'report.cpp')
