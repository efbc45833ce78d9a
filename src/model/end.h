// How a process ended.
#pragma once

#include <cstdint>
#include <string>

#include "model/enum_names.h"

namespace memwatch::report {

struct End {
  enum Kind : std::uint8_t { kRunning, kExit, kSignal, kOomKill, kExec, kUnknown };

  Kind kind = kRunning;
  int number = 0;  // The exit code or the signal.

  // From a status as wait gives it.
  static End from_status(int status);

  [[nodiscard]] bool is_success() const { return kind == kExec || (kind == kExit && number == 0); }
  // A kill or a crash, as opposed to the SIGTERM or SIGPIPE that routinely ends a pipeline.
  [[nodiscard]] bool is_alarming() const;
};
template <>
inline constexpr auto kNames<End::Kind> =
    names("running", "exit", "signal", "oom_kill", "exec", "unknown");

std::string end_text(End end);

}  // namespace memwatch::report
