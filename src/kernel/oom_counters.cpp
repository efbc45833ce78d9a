#include "kernel/oom_counters.h"

#include <algorithm>

#include "kernel/files.h"

namespace memwatch::report {
namespace {

using std::chrono::steady_clock;

// A victim's end is seen only once its memory has been taken apart, which can take seconds.
constexpr std::chrono::seconds kTimeToDie(5);
constexpr std::size_t kMostCgroups = 32;

Limit read_machine_limit() {
  const std::string figures = read_file("/proc/meminfo");
  const std::uint64_t swap = kibibytes_after(figures, "SwapTotal:");
  const std::uint64_t total = kibibytes_after(figures, "MemTotal:") + swap;
  const std::uint64_t available =
      kibibytes_after(figures, "MemAvailable:") + kibibytes_after(figures, "SwapFree:");
  return {Limit::kRam, swap == 0 ? "this machine's RAM" : "this machine's RAM and swap", total,
          excess(total, available)};
}

}  // namespace

void OomCounters::Counter::update() {
  std::optional<std::uint64_t> now = cgroup ? cgroup->oom_kills() : std::nullopt;
  // The machine's count includes other containers', so it serves only where there is no better.
  if (!now && (!kills || by_machine)) {
    now = number_after(read_file("/proc/vmstat"), "oom_kill ");
    by_machine = true;
  }
  if (steady_clock::now() - rose_at > kTimeToDie) unclaimed = 0;
  if (!now) return;
  if (kills && *now > *kills) {
    unclaimed += *now - *kills;
    rose_at = steady_clock::now();
  }
  kills = now;
}

OomCounters::OomCounters()
    : mounts_(read_file("/proc/self/mountinfo")),
      own_membership_(read_file("/proc/self/cgroup")),
      machine_(read_machine_limit()) {
  follow(own_membership_);
}

void OomCounters::follow(const std::string& membership) {
  if (counters_.size() == kMostCgroups || counters_.contains(membership)) return;
  Counter& counter = counters_[membership];
  counter.cgroup = Cgroup::locate(membership, mounts_);
  counter.update();
}

std::vector<Limit> OomCounters::sample() {
  machine_ = read_machine_limit();
  std::vector<Limit> limits;
  if (machine_.bytes != 0) limits.push_back(machine_);
  constexpr double kNearlyFull = 0.75;
  const bool is_stale = steady_clock::now() - machine_full_at_ > kTimeToDie / 2;
  if (machine_.bytes != 0 && machine_.share() > kNearlyFull &&
      (is_stale || machine_.used_bytes >= machine_when_full_.used_bytes)) {
    machine_when_full_ = machine_;
    machine_full_at_ = steady_clock::now();
  }
  for (auto& [membership, counter] : counters_) {
    counter.update();
    if (counter.cgroup)
      std::ranges::move(counter.cgroup->limits(machine_.bytes), std::back_inserter(limits));
  }
  return limits;
}

KillEvidence OomCounters::attribute_kill(const std::string& membership,
                                         steady_clock::time_point started,
                                         std::uint64_t helper_kills) {
  Counter& counter = counters_.at(
      counters_.contains(membership) && !membership.empty() ? membership : own_membership_);
  counter.update();
  // The watcher's own helpers are the OOM killer's first choice.
  Counter& own = counters_.at(own_membership_);
  own.update();
  own.unclaimed = excess(own.unclaimed, helper_kills);
  KillEvidence evidence{counter.kills.has_value(),
                        counter.unclaimed != 0 && started <= counter.rose_at, std::nullopt};
  if (!evidence.by_oom_killer) return evidence;
  --counter.unclaimed;
  if (counter.cgroup) evidence.limit = counter.cgroup->limit_reached(machine_.bytes);
  // Otherwise it was the machine, or the limit of a cgroup that cannot be seen from here.
  if (!evidence.limit && steady_clock::now() - machine_full_at_ < kTimeToDie)
    evidence.limit = machine_when_full_;
  return evidence;
}

}  // namespace memwatch::report
