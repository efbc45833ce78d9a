#include "cli/roster.h"

#include <algorithm>
#include <numeric>

namespace memwatch::cli {
namespace {

using report::End;
using report::WatchedProcess;

constexpr std::size_t kHeaviestKept = 16;
constexpr std::size_t kFailedKept = 16;
// Kept ledgers count against the job's memory limit.
constexpr std::size_t kMostKeptPages = 32 * kMiB / ledger::kPageSize;
constexpr std::size_t kMostNames = 100;
// Between fork and exec, a child is not yet a program worth listing.
constexpr std::uint64_t kLeastForkPeak = kMiB;

}  // namespace

void Roster::apply(const Change& change) {
  if (!change.end) {
    Entry& entry = entries_.emplace_back();
    entry.process.pid = change.pid;
    entry.process.ledger = change.ledger;
    running_[change.ledger.get()] = std::prev(entries_.end());
  } else if (const auto found = running_.find(change.ledger.get()); found != running_.end()) {
    finish(found->second, *change.end);
  }
}

std::vector<Change> Roster::exits_in_ledgers() const {
  std::vector<Change> exits;
  for (const auto& [ledger, place] : running_) {
    const ledger::Header& header = ledger->header();
    if (header.exited.load() == 0) continue;
    exits.push_back(
        {place->process.pid, place->process.ledger, End{End::kExit, header.exit_code.get()}});
  }
  return exits;
}

void Roster::finish(Place place, End end) {
  WatchedProcess& process = place->process;
  const ledger::Header& header = process.ledger->header();
  running_.erase(process.ledger.get());
  process.end = end;
  process.exit_was_seen = header.exited.load() != 0;
  const bool is_root = process.pid == root_pid_ && root_end_.kind == End::kRunning;
  if (is_root && end.kind != End::kExec) root_end_ = end;
  // The first ledger has the run's command.
  if (place == entries_.begin() || (is_root && end.kind != End::kExec)) return;

  const report::LedgerView view = process.ledger->view();
  place->memory = report::take_snapshot(view).memory;
  for (const auto& [space, usage] : place->memory) place->peak_bytes += usage.all.peak_bytes;
  for (const report::EventTotal& event : report::read_events(view)) {
    if (event.error_code != 0) place->failures += event.count;
  }
  if (place->failures != 0) {
    failed_.push_back(place);
  } else if (header.forked != 0 && end.kind == End::kExec && place->peak_bytes < kLeastForkPeak) {
    fold(place);
  } else {
    light_.push_back(place);
  }
  fold_surplus();
}

void Roster::fold_surplus() {
  std::ranges::stable_sort(light_, std::greater(), [](Place place) { return place->peak_bytes; });
  const auto kept_pages = [&] {
    return std::transform_reduce(light_.begin(), light_.end(), std::size_t{0}, std::plus(),
                                 [](Place place) { return place->process.ledger->page_count(); });
  };
  while (light_.size() > kHeaviestKept || (light_.size() > 1 && kept_pages() > kMostKeptPages)) {
    fold(light_.back());
    light_.pop_back();
  }
  if (failed_.size() <= kFailedKept) return;
  // The oldest that went on to succeed, or else the oldest.
  auto oldest = std::ranges::find_if(failed_, [](Place place) {
    return place->process.end.kind == End::kExit && place->process.end.number == 0;
  });
  if (oldest == failed_.end()) oldest = failed_.begin();
  fold(*oldest);
  failed_.erase(oldest);
}

void Roster::fold(Place place) {
  std::string name(field_text(place->process.ledger->header().name));
  if (folded_.size() >= kMostNames && !folded_.contains(name)) name = "other programs";
  report::ProcessGroup& group = folded_[name];
  if (place->process.end.kind != End::kExec) ++group.count;
  group.failures += place->failures;
  report::accumulate(group.memory, place->memory);
  entries_.erase(place);
}

std::vector<WatchedProcess*> Roster::running() {
  std::vector<WatchedProcess*> processes;
  processes.reserve(running_.size());
  for (const auto& [ledger, place] : running_) processes.push_back(&place->process);
  return processes;
}

std::vector<const WatchedProcess*> Roster::kept() const {
  std::vector<const WatchedProcess*> processes;
  for (const Entry& entry : entries_) processes.push_back(&entry.process);
  return processes;
}

}  // namespace memwatch::cli
