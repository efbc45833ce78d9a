// Built twice, with another NAME and FRAME_BYTES, to give two files with the same layout.
#include <array>
#include <new>

#include "scenario.h"

OPAQUE char* NAME(std::size_t bytes) {
  std::array<char, FRAME_BYTES> frame{};
  keep(frame.data());
  return keep(new char[bytes]);  // line: plugin
}

// Returns whether the allocation succeeded.
extern "C" int plugin_allocate(std::size_t bytes) {
  try {
    delete[] NAME(bytes);
    return 1;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}
