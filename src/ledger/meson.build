core_sources += files('writer.cpp')
