suites += 'cuda'
if has_cuda
  libdl = cxx.find_library('dl', required: false)
  subdir('mock')
  subdir('programs')
endif
