// Where the library's own text goes when no watcher prints for it.
#pragma once

#include <sys/types.h>

#include <array>
#include <climits>
#include <string_view>

namespace memwatch::run {

class FallbackOutput {
 public:
  // Notes which file stderr is. Call before the program or memwatch opens anything.
  void remember_stderr();
  void use_log(std::string_view pattern, const char* const* environment);

  // For programs that close stderr before they exit, as `ls` does.
  void hold_stderr();
  void release_stderr();

  // To the log, or else to the stderr that the process started with, if it is still open.
  void write(std::string_view text);

 private:
  [[nodiscard]] bool is_stderr(int descriptor) const;
  void write_to_stderr(std::string_view text) const;

  bool had_stderr_ = false;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  int held_ = 0;  // 0 for none.
  std::array<char, PATH_MAX> log_{};
};

}  // namespace memwatch::run
