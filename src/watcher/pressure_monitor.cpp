#include "watcher/pressure_monitor.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "kernel/files.h"
#include "model/text.h"

namespace memwatch::watcher {
namespace {

using namespace report;
using namespace std::chrono_literals;
using Clock = PressureMonitor::Clock;

// About the fastest that a process can touch new pages.
constexpr std::uint64_t kBytesPerMillisecond = 4 * kMiB;
// Use is close to a kill from this share of a limit on, and a step towards one is this much.
constexpr double kHighShare = 0.5;
constexpr double kStep = 0.08;
constexpr int kMostWarnings = 8;

std::uint64_t live_in(const ledger::Gauges& gauges, Space space) {
  return Figures::at_least_zero(gauges[index_of(space)].live());
}

void add_own_limits(const WatchedProcess& process, std::vector<Limit>& limits) {
  const auto add = [&](Limit::Kind kind, std::string_view name, std::uint64_t bytes,
                       std::uint64_t used, Space space) {
    if (bytes == RLIM_INFINITY || bytes == 0) return;
    limits.push_back(
        {kind, fmt::format("{} in {}[{}]", name, process.name(), process.ledger->header().pid),
         bytes, used, process.pid, space});
  };
  const auto limit_on = [&](auto resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    prlimit(process.pid, resource, nullptr, &limit);
    return limit.rlim_cur;
  };
  add(Limit::kAddressSpace, "ulimit -v", limit_on(RLIMIT_AS), process.footprint.virtual_bytes,
      Space::kHeap);
  add(Limit::kData, "ulimit -d", limit_on(RLIMIT_DATA), process.footprint.data_bytes, Space::kHeap);
  for (const Device& device : process.devices.used) {
    add(Limit::kDevice, to_text(device.space), device.total_bytes,
        live_in(process.ledger->header().gauges, device.space), device.space);
  }
}

// Unlike the clock, this does not pass while a busy machine runs something else.
Clock::duration processor_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

}  // namespace

PressureMonitor::Crossings PressureMonitor::sample(Processes processes, bool was_asked) {
  const Clock::duration began = processor_time();
  std::vector<Limit> limits = oom_counters_.sample();
  std::uint64_t room = oom_counters_.own_room();
  for (const WatchedProcess* process : processes)
    room = std::min(room, oom_counters_.room_for(process->cgroups));
  note_headroom(room);
  const Clock::duration took = processor_time() - began;
  // A warning that is due, or a kill that is near, has no time for a look at each process.
  const bool is_urgent = std::ranges::any_of(limits, [&](const Limit& limit) {
    return limit.ends_in_a_kill() && is_ours(limit) && threshold_of(limit) != UINT64_MAX &&
           (limit.used_bytes >= threshold_of(limit) ||
            (limit.share() > 0.75 && kill_comes_within(250ms)));
  });
  const bool is_due = Clock::now() >= next_process_sample_ || room < room_at_process_sample_ / 2;
  if (!is_urgent && (was_asked || is_due)) sample_processes(processes);
  limits.insert(limits.end(), own_limits_.begin(), own_limits_.end());

  Crossings crossings;
  std::uint64_t distance = headroom_;
  tightest_.reset();
  const double least_nearing = kill_comes_within(2s) ? 2 * kStep : kHighShare;
  for (const Limit& limit : limits) {
    if (limit.kind != Limit::kWarnAt && (!tightest_ || limit.share() > tightest_->share()))
      tightest_ = limit;
    note_use_after_warning(limit);
    const std::uint64_t threshold = threshold_of(limit);
    if (!is_ours(limit) || threshold == UINT64_MAX) continue;
    distance = std::min(distance, excess(threshold, limit.used_bytes));
    if (limit.used_bytes >= threshold && !crossings.passed) {
      crossings.passed = limit;
      Warned& warned = warned_[limit.kind];
      warned = {limit.name, limit.share(), false, warned.times + 1};
    } else if (limit.ends_in_a_kill() &&
               limit.share() >= std::max(least_nearing, share_at_nearing_ + kStep)) {
      crossings.nearing = limit;
      share_at_nearing_ = limit.share();
    }
  }
  if (tightest_ && (!fullest_ || tightest_->share() > fullest_->share())) fullest_ = tightest_;
  schedule(distance, took);
  return crossings;
}

// A small command on a crowded machine is not the one to warn about.
bool PressureMonitor::is_ours(const Limit& limit) const {
  const bool is_shared = limit.ends_in_a_kill() || limit.kind == Limit::kThrottle;
  return !is_shared || resident_bytes_ >= limit.bytes / 20;
}

void PressureMonitor::note_headroom(std::uint64_t bytes) {
  const Clock::time_point now = Clock::now();
  const double seconds = std::chrono::duration<double>(now - headroom_at_).count();
  const double taken =
      headroom_ == UINT64_MAX ? 0 : static_cast<double>(headroom_) - static_cast<double>(bytes);
  // An average over the last tenth of a second or so, since the job may not have run between two
  // samples.
  constexpr double kSeconds = 0.1;
  bytes_per_second_ = (bytes_per_second_ * kSeconds + taken) / (kSeconds + seconds);
  headroom_ = bytes;
  headroom_at_ = now;
}

std::uint64_t PressureMonitor::read_headroom() {
  oom_counters_.sample();
  return oom_counters_.own_room();
}

bool PressureMonitor::kill_comes_within(Clock::duration time) const {
  return bytes_per_second_ * std::chrono::duration<double>(time).count() >
         static_cast<double>(headroom_);
}

void PressureMonitor::sample_processes(Processes processes) {
  const Clock::duration began = processor_time() - spent_measuring_;
  room_at_process_sample_ = headroom_;
  measure_some(processes);
  resident_bytes_ = 0;
  for (const WatchedProcess* process : processes) resident_bytes_ += process->share_bytes();
  record_point(processes);
  own_limits_.clear();
  add_limits(processes, own_limits_);
  if (const SharedMemoryUse use = read_shared_memory_use(); use.is_full()) {
    full_shared_memory_ = use;
    shared_memory_full_at_ = Clock::now();
  }
  // Among many busy processes the watcher gets a small share of the processor, and must keep that
  // for the warning.
  const std::size_t factor =
      10 + (headroom_ < kGiB ? 4 * std::min<std::size_t>(processes.size(), 50) : 0);
  next_process_sample_ = Clock::now() + (processor_time() - spent_measuring_ - began) * factor;
}

void PressureMonitor::read_size(WatchedProcess& process) {
  if (const Footprint now = read_footprint(process.pid); now.rss_bytes != 0)
    process.footprint = now;
  // It may have moved to a cgroup with a limit, and the next measurement may be far off.
  if (std::bit_width(process.footprint.rss_bytes) > std::bit_width(process.peak_rss_bytes))
    follow_cgroup(process);
  process.peak_rss_bytes = std::max(process.peak_rss_bytes, process.footprint.rss_bytes);
}

void PressureMonitor::measure_some(Processes processes) {
  // Copy-on-write raises no RSS, so a jump in the use of a limit also calls for measuring.
  const double share = tightest_ ? tightest_->share() : 0;
  const Clock::time_point entered = Clock::now();
  const bool use_jumped = share > kHighShare && share > share_when_measured_ + kStep / 2;
  if (use_jumped || share < share_when_measured_) share_when_measured_ = share;
  for (WatchedProcess* process : processes) {
    read_size(*process);
    // Measuring gets 2% of the run's time, or 10% when a kill is near.
    const auto elapsed = Clock::now() - started_;
    const auto allowed = share > kHighShare ? 50ms + elapsed / 10 : 15ms + elapsed / 50;
    // By the clock too, since on a busy processor a moment's work could last until the kill.
    const bool has_time =
        Clock::now() - entered <
        1ms * std::clamp<std::uint64_t>(headroom_ / kBytesPerMillisecond / 4, 5, 1000);
    if (!has_time || spent_measuring_ > allowed || !deserves_measuring(*process, use_jumped))
      continue;
    const Clock::duration began = processor_time();
    measure(*process, processes.size() > 1);
    spent_measuring_ += processor_time() - began;
  }
}

bool PressureMonitor::deserves_measuring(const WatchedProcess& process, bool use_jumped) const {
  const Clock::time_point now = Clock::now();
  const std::uint64_t before = process.residency.parts.rss_bytes;
  const bool grew = process.footprint.rss_bytes > before + std::max(before / 8, 4 * kMiB);
  const auto age = now - process.started;
  const bool is_due =
      age > 50ms && now - process.measured_at > std::clamp<Clock::duration>(age / 8, 50ms, 30s);
  const bool handed_back = process.ledger->header().handed_back.get() != 0;
  return grew || use_jumped || is_due || handed_back != process.handed_back_when_measured;
}

void PressureMonitor::follow_cgroup(WatchedProcess& process) {
  if (std::string cgroups = read_process_file(process.pid, "cgroup"); !cgroups.empty()) {
    oom_counters_.follow(cgroups);
    process.cgroups = std::move(cgroups);
  }
}

void PressureMonitor::measure(WatchedProcess& process, bool shares_pages) {
  process.measured_at = Clock::now();
  process.peak_rss_bytes = std::max(process.peak_rss_bytes, read_peak_rss(process.pid));
  follow_cgroup(process);
  // After an exec the ledger describes memory that is gone.
  if (!process.unwatched_program().empty()) return;
  const LedgerView view = process.ledger->view();
  const Snapshot snapshot = take_snapshot(view);
  process.growth.observe(snapshot);
  if (uses_cuda(snapshot.memory)) process.devices = read_devices(view);

  const std::int64_t charged = process.charged_bytes();
  const bool handed_back = view.header().handed_back.get() != 0;
  Residency residency = measure_residency(process.pid, view, snapshot, shares_pages);
  if (residency.parts.rss_bytes == 0 || process.ledger->header().next_program[0] != '\0') return;
  process.residency = std::move(residency);
  process.charged_when_measured = charged;
  process.handed_back_when_measured = handed_back;
  const ResidentParts& parts = process.residency.parts;
  process.footprint.rss_bytes = parts.rss_bytes;
  if (!process.highest_resident || parts.rss_bytes >= process.highest_resident->rss_bytes)
    process.highest_resident = parts;
}

void PressureMonitor::add_limits(Processes processes, std::vector<Limit>& all) const {
  for (const WatchedProcess* process : processes) add_own_limits(*process, all);
  if (options_.warn_at_bytes != 0)
    all.push_back({Limit::kWarnAt, "MEMWATCH_WARN_AT", options_.warn_at_bytes, resident_bytes_});
}

std::uint64_t PressureMonitor::threshold_of(const Limit& limit) const {
  double share = options_.warn_at_share;
  if (const auto warned = warned_.find(limit.kind); warned != warned_.end()) {
    if (share == 0 || !warned->second.has_fallen || warned->second.times == kMostWarnings)
      return UINT64_MAX;
    // A job that only returns to its earlier peak is not warned again.
    share = std::max(share, std::min(warned->second.peak_share + 0.01, 0.95));
  }
  if (share != 0) return static_cast<std::uint64_t>(share * static_cast<double>(limit.bytes));
  const bool by_size =
      options_.warn_at_bytes != 0 && (limit.kind == Limit::kWarnAt || limit.kind == Limit::kDevice);
  return by_size ? options_.warn_at_bytes : UINT64_MAX;
}

// After a harmless peak, the only text that a kill of the whole cgroup left would blame that peak.
void PressureMonitor::note_use_after_warning(const Limit& limit) {
  const auto found = warned_.find(limit.kind);
  if (found == warned_.end() || !limit.ends_in_a_kill()) return;
  Warned& warned = found->second;
  if (warned.name != limit.name || warned.has_fallen) return;
  warned.peak_share = std::max(warned.peak_share, limit.share());
  warned.has_fallen = limit.share() < 0.75 * warned.peak_share;
  if (warned.has_fallen) share_at_nearing_ = 0;
}

void PressureMonitor::record_point(Processes processes) {
  TimelinePoint point{seconds(), {}, resident_bytes_};
  for (const WatchedProcess* process : processes) {
    if (!process->unwatched_program().empty()) continue;
    for (std::size_t index = 0; index < kSpaceCount; ++index) {
      const auto space = static_cast<Space>(index);
      if (!kind_of(space).timeline_series.empty())
        point.live_bytes[kind_index(space)] += live_in(process->ledger->header().gauges, space);
    }
  }
  timeline_.add(point);
}

void PressureMonitor::schedule(std::uint64_t distance, Clock::duration took) {
  const Clock::time_point now = Clock::now();
  if (resident_bytes_ > highest_resident_ + highest_resident_ / 100) {
    highest_resident_ = resident_bytes_;
    last_rise_ = now;
  }
  // A job that sits just under its limit for days is not sampled 500 times a second.
  const Clock::duration shortest = std::clamp<Clock::duration>(
      (kill_comes_within(1s) ? 2 : 10) * took, now - last_rise_ < 2s ? 2ms : 20ms, 20ms);
  const Clock::duration by_headroom =
      1ms * std::min<std::uint64_t>(distance / kBytesPerMillisecond, 250);
  const Clock::duration by_age = std::max<Clock::duration>((now - started_) / 8, 10ms);
  next_sample_ = now + std::max(shortest, std::min(by_headroom, by_age));
  // With no kill in sight, there is nothing to look at between the looks at the processes.
  if (headroom_ > kGiB) next_sample_ = std::max(next_sample_, next_process_sample_);
}

bool PressureMonitor::is_critical(const Limit& at_warning) {
  return std::ranges::any_of(oom_counters_.sample(), [&](const Limit& now) {
    return now.kind == at_warning.kind && now.name == at_warning.name &&
           now.used_bytes >=
               std::min(0.97, (1 + at_warning.share()) / 2) * static_cast<double>(now.bytes);
  });
}

SharedMemoryUse PressureMonitor::shared_memory() const {
  return Clock::now() - shared_memory_full_at_ < 1s ? full_shared_memory_
                                                    : read_shared_memory_use();
}

}  // namespace memwatch::watcher
