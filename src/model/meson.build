watcher_sources += files('end.cpp', 'memory.cpp', 'report.cpp')
