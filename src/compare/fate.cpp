#include "compare/fate.h"

#include <algorithm>
#include <csignal>

#include "model/text.h"

namespace memwatch::report {

FatalFailure fatal_failure(const RankProcesses& processes) {
  FatalFailure found;
  for (const Process* process : processes) {
    for (const Failure& failure : process->failures) {
      if (failure.outcome != Outcome::kUnresolved) continue;
      if (found.failure == nullptr || failure.diagnosis.out_of_memory ||
          !found.failure->diagnosis.out_of_memory)
        found = {process, &failure};
    }
  }
  return found;
}

Fate fate_of(const RankProcesses& processes, End end, bool was_warned) {
  if (end.is_success()) return {Fate::kSucceeded, end_text(end)};
  if (std::ranges::any_of(processes, [](auto* each) { return each->end.kind == End::kOomKill; }))
    return {Fate::kRanOut, "OOM-killed"};
  if (const Failure* failure = fatal_failure(processes).failure) {
    const Diagnosis& diagnosis = failure->diagnosis;
    if (diagnosis.out_of_memory) return {Fate::kRanOut, "ran out of memory", true};
    return {Fate::kFailedToAllocate,
            fmt::format("an allocation failed [{}]", name_of(diagnosis.verdict))};
  }
  const bool is_unfinished = end.kind == End::kRunning;
  const std::string text = is_unfinished ? "unfinished" : end_text(end);
  // A kill of the whole cgroup takes the watcher too, and leaves only its warning.
  const bool was_cut_off = is_unfinished || end.kind == End::kUnknown ||
                           (end.kind == End::kSignal && end.number == SIGKILL);
  if (was_cut_off && was_warned) return {Fate::kNearLimit, text + ", after a memory warning"};
  if (is_unfinished) return {Fate::kUnfinished, text};
  if (end.kind == End::kExit) return {Fate::kFailed, text};
  return {end.is_alarming() && !was_cut_off ? Fate::kCrashed : Fate::kStopped, text};
}

}  // namespace memwatch::report
