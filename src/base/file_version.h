#pragma once

#include <sys/stat.h>

#include <cstdint>

#include "base/hash.h"
#include "base/system.h"

namespace memwatch::sys {

// Changes when the file is rewritten or replaced. 0 if there is none.
inline std::int64_t file_version(const char* path) {
  struct stat status{};
  if (call(SYS_newfstatat, AT_FDCWD, path, &status, 0) < 0) return 0;
  return static_cast<std::int64_t>(
      mix(mix(status.st_mtim.tv_sec, status.st_mtim.tv_nsec), status.st_size) | 1);
}

}  // namespace memwatch::sys
