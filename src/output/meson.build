watcher_sources += files('output_file.cpp', 'output_set.cpp', 'outputs.cpp', 'text_output.cpp')
