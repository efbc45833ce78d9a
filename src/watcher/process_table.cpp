#include "watcher/process_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace memwatch::watcher {
namespace {

using report::End;
using report::WatchedProcess;

constexpr std::size_t kHeaviestKept = 16;
constexpr std::size_t kFailedKept = 16;
// Kept ledgers count against the job's memory limit.
constexpr std::uint64_t kMostKeptBytes = 32 * kMiB;
constexpr std::size_t kKeptOfEachRank = 3;
constexpr std::size_t kMostRanks = 4096;
constexpr std::size_t kMostNames = 100;

bool is_light_fork(const WatchedProcess& process) {
  const ledger::Header& header = process.ledger->header();
  const auto is_light = [](const ledger::Gauge& gauge) {
    return std::max(gauge.peak.get(), gauge.live()) < std::int64_t{kMiB};
  };
  return header.forked != 0 && !process.has_failed() &&
         std::ranges::all_of(header.gauges, is_light);
}

}  // namespace

bool is_fork_before_exec(const WatchedProcess& process) {
  return process.end.kind == End::kExec && is_light_fork(process);
}

bool is_short_lived_fork(const WatchedProcess& process) {
  return is_light_fork(process) && process.unwatched_program().empty() &&
         std::chrono::steady_clock::now() - process.started < std::chrono::seconds(2);
}

void ProcessTable::join(const Change& change) {
  if (first_ledger_ == nullptr) first_ledger_ = change.ledger;
  Entry& entry = entries_.emplace_back();
  entry.process.pid = change.pid;
  entry.process.started = change.time;
  entry.process.ledger = change.ledger;
  running_[change.ledger.get()] = std::prev(entries_.end());

  const bool was_launcher = ranks_.is_launcher();
  ranks_.admit(change.ledger->header(), change.pid == root_pid_);
  const auto first =
      was_launcher == ranks_.is_launcher() ? std::prev(entries_.end()) : entries_.begin();
  for (Entry& each : std::ranges::subrange(first, entries_.end()))
    each.process.rank = ranks_.rank_of(each.process.ledger->header());
}

WatchedProcess* ProcessTable::find_running(const report::LedgerFile* ledger) {
  const auto found = running_.find(ledger);
  return found == running_.end() ? nullptr : &found->second->process;
}

bool ProcessTable::has_had(int pid) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.process.ledger->header().pid == pid; });
}

std::vector<std::string> ProcessTable::command() const {
  return report::read_command(first_ledger_->view());
}

std::vector<Change> ProcessTable::exits_in_ledgers() const {
  std::vector<Change> exits;
  for (const auto& [ledger, place] : running_) {
    const ledger::Header& header = ledger->header();
    if (header.exited.load() == 0) continue;
    exits.push_back(
        {place->process.pid, place->process.ledger, End{End::kExit, header.exit_code.get()}});
  }
  return exits;
}

void ProcessTable::finish(WatchedProcess& process, End end) {
  const Place place = running_.extract(process.ledger.get()).mapped();
  process.end = end;
  if (process.pid == root_pid_ && root_ == nullptr && end.kind != End::kExec) {
    root_ = &process;
  } else if (place != entries_.begin() || is_fork_before_exec(process)) {
    // The root's first program stays too, so that a report always starts with the root.
    just_ended_.push_back(place);
  }
}

void ProcessTable::classify_ended_processes(std::uint64_t most_bytes) {
  most_kept_pages_ = std::min(most_bytes, kMostKeptBytes) / ledger::kPageSize;
  for (const Place place : std::exchange(just_ended_, {})) classify_ended(place);
}

void ProcessTable::classify_ended(Place place) {
  const report::LedgerView view = place->process.ledger->view();
  place->memory = report::take_snapshot(view).memory;
  place->peak_bytes = report::highest_peak(place->memory);
  for (const report::EventTotal& event : report::read_events(view)) {
    if (event.error_code != 0) place->failures += event.count;
  }
  const std::optional<Place> surplus = keep_for_rank(place);
  if (!surplus) return;
  place = *surplus;
  const WatchedProcess& process = place->process;
  if (place->failures != 0 || process.end.is_alarming()) {
    failed_.push_back(place);
  } else if (is_fork_before_exec(process)) {
    reduce_to_totals(place);
  } else {
    light_.push_back(place);
  }
  reduce_surplus();
}

// No rank may drop out of a launcher's report. Each keeps the process that ended last, as the one
// that was launched does, and those that failed or held the most.
std::optional<ProcessTable::Place> ProcessTable::keep_for_rank(Place place) {
  const std::optional<std::uint64_t> rank = place->process.rank;
  if (!rank || !ranks_.is_launcher() || is_fork_before_exec(place->process) ||
      (of_ranks_.size() >= kMostRanks && !of_ranks_.contains(*rank)))
    return place;
  std::vector<Place>& kept = of_ranks_[*rank];
  if (kept.size() < kKeptOfEachRank) {
    kept.push_back(place);
    return std::nullopt;
  }
  const auto least = std::ranges::min_element(kept, {}, [](Place each) {
    return std::pair(each->failures != 0 || each->process.end.is_alarming(), each->peak_bytes);
  });
  return std::exchange(*least, place);
}

void ProcessTable::reduce_surplus() {
  std::ranges::stable_sort(light_, std::greater(), [](Place place) { return place->peak_bytes; });
  const auto kept_pages = [&] {
    return std::transform_reduce(light_.begin(), light_.end(), std::size_t{0}, std::plus(),
                                 [](Place place) { return place->process.ledger->page_count(); });
  };
  while (light_.size() > kHeaviestKept || (light_.size() > 1 && kept_pages() > most_kept_pages_)) {
    reduce_to_totals(light_.back());
    light_.pop_back();
  }
  if (failed_.size() <= kFailedKept) return;
  // The oldest that went on to succeed, or else the oldest.
  auto oldest =
      std::ranges::find_if(failed_, [](Place place) { return place->process.end.is_success(); });
  if (oldest == failed_.end()) oldest = failed_.begin();
  reduce_to_totals(*oldest);
  failed_.erase(oldest);
}

void ProcessTable::reduce_to_totals(Place place) {
  std::string name = place->process.name();
  if (totals_only_.size() >= kMostNames && !totals_only_.contains(name)) name = "other programs";
  const bool did_nothing = place->process.end.kind == End::kExec && place->peak_bytes == 0;
  report::ProcessGroup ignored;
  report::ProcessGroup& group = did_nothing ? ignored : totals_only_[name];
  group.name = name;
  if (place->process.end.kind != End::kExec) ++group.count;
  group.failures += place->failures;
  report::accumulate(group.memory, place->memory);
  entries_.erase(place);
}

std::vector<WatchedProcess*> ProcessTable::running() {
  std::vector<WatchedProcess*> processes;
  processes.reserve(running_.size());
  for (const auto& [ledger, place] : running_) processes.push_back(&place->process);
  return processes;
}

std::vector<const WatchedProcess*> ProcessTable::kept() const {
  std::vector<const WatchedProcess*> processes;
  for (const Entry& entry : entries_) processes.push_back(&entry.process);
  return processes;
}

std::vector<report::ProcessGroup> ProcessTable::totals_only() const {
  std::vector<report::ProcessGroup> groups;
  for (const auto& [name, group] : totals_only_) groups.push_back(group);
  return groups;
}

}  // namespace memwatch::watcher
