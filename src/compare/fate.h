// What became of one rank.
#pragma once

#include <cstdint>
#include <string>

#include "compare/split.h"

namespace memwatch::report {

struct Fate {
  // In rising order of how likely the rank is to be why a job failed. A launcher stops the other
  // ranks with a signal when one fails, and those that lose a peer exit with an error.
  enum Kind : std::uint8_t {
    kSucceeded,
    kStopped,
    kUnfinished,
    kFailed,
    kCrashed,
    kFailedToAllocate,
    kNearLimit,
    kRanOut
  };

  Kind kind = kSucceeded;
  std::string text;           // "ran out of memory", "exit 1".
  bool is_predicate = false;  // The text goes on from "rank 2", with no colon.
};
template <>
inline constexpr auto kNames<Fate::Kind> =
    names("succeeded", "stopped", "unfinished", "failed", "crashed", "allocation_failed",
          "near_limit", "out_of_memory");

// The failure that a rank did not get over: the last shortage, or else the last of any kind.
struct FatalFailure {
  const Process* process = nullptr;
  const Failure* failure = nullptr;
};
FatalFailure fatal_failure(const RankProcesses& processes);

Fate fate_of(const RankProcesses& processes, End end, bool was_warned);

}  // namespace memwatch::report
