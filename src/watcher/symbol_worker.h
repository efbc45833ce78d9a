// Reads symbols in a disposable child, since that can take any amount of memory and time, and the
// watcher shares the limits of a program that has just run out.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/system.h"
#include "symbols/symbolizer.h"

namespace memwatch::watcher {

// Writes what was prepared. Returns a number from 0 to 31 for the watcher.
using Delivery = std::function<int()>;
using Prepare = std::function<Delivery(report::Symbolizer&)>;

// How many of these children something else has ended with SIGKILL in the last seconds, and that
// no earlier call has counted.
std::uint64_t take_helper_kills();

class SymbolWorker {
 public:
  // `read_headroom` gives the memory that the job has left. A child may use half of it, and is
  // ended if the job's own growth takes half of the rest.
  explicit SymbolWorker(std::function<std::uint64_t()> read_headroom)
      : read_headroom_(std::move(read_headroom)) {}

  // Calls prepare, then its delivery, and returns the delivery's number; -1 if all attempts failed.
  // Only prepare is timed, and is tried again with less detail if it fails.
  int run(const Prepare& prepare) const;

 private:
  // The status of the child; none if it could not be started.
  [[nodiscard]] std::optional<int> attempt(const Prepare& prepare, report::Detail detail) const;

  std::function<std::uint64_t()> read_headroom_;
};

// Work in a child that the watcher does not wait for. Destroying it ends the child.
class BackgroundJob {
 public:
  // The work gets a pipe to write text to, and closes it when the text is whole.
  explicit BackgroundJob(const std::function<void(int pipe)>& work);
  ~BackgroundJob();
  BackgroundJob(const BackgroundJob&) = delete;
  BackgroundJob& operator=(const BackgroundJob&) = delete;

  // Neither of these waits.
  bool is_done();
  std::optional<std::string> text();

 private:
  pid_t child_ = -1;
  sys::Descriptor pipe_;
  std::string text_;
};

}  // namespace memwatch::watcher
