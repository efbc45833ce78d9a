// Where report text goes: MEMWATCH_LOG, or the root's stderr.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace spdlog {
class logger;
}

namespace memwatch::watcher {

class TextOutput {
 public:
  // An empty path means stderr. So does one that cannot be opened, after a line that says why.
  explicit TextOutput(std::string log_path);

  // In one write, so that reports from several runs never interleave.
  void print(std::string_view text);
  void print_to_stderr(std::string_view text);

  [[nodiscard]] bool has_log() const { return log_ != nullptr && !*log_failed_; }

 private:
  void give_up_log(std::string_view reason);

  std::string log_path_;
  bool* log_failed_;  // Shared with the children that print.
  std::shared_ptr<spdlog::logger> stderr_;
  std::shared_ptr<spdlog::logger> log_;
};

}  // namespace memwatch::watcher
