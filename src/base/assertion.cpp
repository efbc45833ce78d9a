#include "base/assertion.h"

#include <unistd.h>

#include <cstdlib>

#include "base/system.h"
#include "base/text_buffer.h"

namespace memwatch {

void fail_assertion(const char* condition, const char* file, int line) {
  TextBuffer<256> text;
  text << "memwatch: " << file << ':' << line << ": assertion failed: " << condition << '\n';
  sys::call(SYS_write, STDERR_FILENO, text.c_str(), text.view().size());
  std::abort();
}

}  // namespace memwatch
