#include "kernel/oom_counters.h"

#include <algorithm>
#include <utility>

#include "kernel/files.h"

namespace memwatch::report {
namespace {

using namespace std::chrono_literals;

// The kernel logs its reasons before it kills, and a victim's end is seen only once its memory has
// been taken apart. Either can take seconds.
constexpr std::chrono::seconds kTimeToDie(5);
constexpr double kNearlyFull = 0.75;
constexpr std::size_t kMostCgroups = 32;
constexpr std::size_t kMostRises = 32;

}  // namespace

OomCounters::OomCounters(std::string proc)
    : proc_(std::move(proc)),
      mounts_(read_file(proc_ + "/self/mountinfo")),
      own_membership_(read_file(proc_ + "/self/cgroup")) {
  read_machine();
  follow(own_membership_);
}

void OomCounters::follow(const std::string& membership) {
  if (counters_.size() == kMostCgroups || counters_.contains(membership)) return;
  Counter& counter = counters_[membership];
  counter.cgroup = Cgroup::locate(membership, mounts_);
  update(counter);
}

void OomCounters::read_machine() {
  const std::string figures = read_file(proc_ + "/meminfo");
  const std::uint64_t swap = kibibytes_after(figures, "SwapTotal:");
  machine_ = {kibibytes_after(figures, "MemTotal:") + swap, swap,
              kibibytes_after(figures, "SwapFree:"),
              swap != 0 && leading_number(read_file(proc_ + "/sys/vm/swappiness")) != 0U};
  const std::uint64_t available =
      kibibytes_after(figures, "MemAvailable:") + machine_.free_swap_bytes;
  machine_limit_ = {Limit::kRam, swap == 0 ? "this machine's RAM" : "this machine's RAM and swap",
                    machine_.bytes, excess(machine_.bytes, available)};
  const bool is_stale = !machine_full_at_ || Clock::now() - *machine_full_at_ > kTimeToDie / 2;
  if (machine_.bytes != 0 && machine_limit_.share() > kNearlyFull &&
      (is_stale || machine_limit_.used_bytes >= machine_when_full_.used_bytes)) {
    machine_when_full_ = machine_limit_;
    machine_full_at_ = Clock::now();
  }
}

std::uint64_t OomCounters::read_new_kills(Counter& counter) const {
  std::optional<std::uint64_t> now = counter.cgroup ? counter.cgroup->oom_kills() : std::nullopt;
  // The machine's count includes other containers', so it serves only where there is no better.
  if (!now && (!counter.kills || counter.by_machine)) {
    now = number_after(read_file(proc_ + "/vmstat"), "oom_kill ");
    counter.by_machine = true;
  }
  return now ? excess(*now, std::exchange(counter.kills, now).value_or(*now)) : 0;
}

void OomCounters::update(Counter& counter) {
  // First, since the hit that led to a kill is counted before it.
  const std::uint64_t kills = read_new_kills(counter);
  const Clock::time_point now = Clock::now();
  std::vector<Followed> limits;
  std::optional<Limit> reached;
  int best_evidence = 0;
  for (auto& reading :
       counter.cgroup ? counter.cgroup->limits(machine_) : std::vector<Cgroup::Reading>()) {
    Followed& present = limits.emplace_back(Followed{std::move(reading)});
    const auto before =
        std::ranges::find(counter.limits, present.reading.limit.name,
                          [](const Followed& each) { return each.reading.limit.name; });
    if (before == counter.limits.end()) continue;
    present.was_just_hit = present.reading.hits > before->reading.hits;
    // In version 1, page cache hits a limit too.
    const bool was_full = before->reading.limit.share() > kNearlyFull;
    present.hit_when_full_at = present.was_just_hit && was_full ? now : before->hit_when_full_at;
    const bool was_hit_when_full =
        present.hit_when_full_at && now - *present.hit_when_full_at < kTimeToDie;
    const int evidence = 2 * (present.was_just_hit || before->was_just_hit) + was_hit_when_full;
    if (evidence <= best_evidence) continue;
    best_evidence = evidence;
    reached = before->reading.limit;
  }
  counter.limits = std::move(limits);
  if (kills != 0) add_rise(counter, kills, reached);
  // Again for a while, since a process that never joins the run has no known start.
  if (kills != 0 || (!counter.rises.empty() && now - counter.rises.back().seen_at < kTimeToDie &&
                     now - counter.survivors_seen_at > 200ms))
    note_survivors(counter);
}

// `reached` is as it was at the look before.
void OomCounters::add_rise(Counter& counter, std::uint64_t kills,
                           const std::optional<Limit>& reached) {
  if (counter.rises.size() == kMostRises) counter.rises.pop_front();
  Rise& rise = counter.rises.emplace_back(Rise{Clock::now(), kills, reached});
  Census census = std::exchange(counter.census, {});
  if (rise.limit) {
    rise.room_bytes = excess(rise.limit->bytes, rise.limit->used_bytes);
    rise.limit->used_bytes = rise.limit->bytes;
    if (kills == 1 && rise.seen_at < census.expires + 1s)
      rise.candidates = std::move(census.candidates);
  } else if (machine_full_at_ && rise.seen_at - *machine_full_at_ < kTimeToDie) {
    // Otherwise it was the limit of a cgroup that cannot be seen from here.
    rise.limit = machine_when_full_;
  }
}

void OomCounters::note_survivors(Counter& counter) const {
  // A victim that is killed during the walk is counted in a later rise.
  for (const int pid : counter.cgroup ? counter.cgroup->processes() : all_processes(proc_)) {
    const auto is_news = [&](const Rise& rise) { return !rise.survivors.contains(pid); };
    if (std::ranges::none_of(counter.rises, is_news) || !read_candidate(proc_, pid)) continue;
    for (Rise& rise : counter.rises) rise.survivors.insert(pid);
  }
  counter.survivors_seen_at = Clock::now();
}

// A victim's size cannot be read after its death. So sizes are read from half a limit on: once a
// second, and when use has moved by an eighth.
void OomCounters::take_census(Counter& counter) const {
  constexpr std::size_t kMostCandidates = 64;
  const auto is_near = [](const Followed& each) {
    return each.reading.limit.kind == Limit::kCgroup && each.reading.limit.share() > 0.5;
  };
  const auto near = std::ranges::find_if(counter.limits, is_near);
  Census& census = counter.census;
  if (near == counter.limits.end() || !counter.cgroup) {
    census = {};
    return;
  }
  const std::uint64_t used = near->reading.limit.used_bytes;
  const std::uint64_t change = excess(used, census.used_bytes) + excess(census.used_bytes, used);
  if (Clock::now() < census.expires && change < used / 8) return;
  census = {{}, used, Clock::now() + 1s};
  if (counter.cgroup->is_killed_whole()) return;
  std::vector<int> pids = counter.cgroup->processes();
  pids.resize(std::min(pids.size(), kMostCandidates));
  for (const int pid : pids) {
    if (const auto candidate = read_candidate(proc_, pid)) census.candidates.push_back(*candidate);
  }
}

std::vector<Limit> OomCounters::sample() {
  read_machine();
  std::vector<Limit> limits;
  if (machine_.bytes != 0) limits.push_back(machine_limit_);
  for (auto& [membership, counter] : counters_) {
    update(counter);
    take_census(counter);
    for (const Followed& each : counter.limits) limits.push_back(each.reading.limit);
  }
  return limits;
}

std::uint64_t OomCounters::room_for(const std::string& membership) const {
  const auto room_under = [](const Limit& limit) {
    return limit.ends_in_a_kill() && limit.bytes != 0 ? excess(limit.bytes, limit.used_bytes)
                                                      : UINT64_MAX;
  };
  std::uint64_t room = room_under(machine_limit_);
  if (const auto counter = counters_.find(membership); counter != counters_.end()) {
    for (const Followed& each : counter->second.limits)
      room = std::min(room, room_under(each.reading.limit));
  }
  return room;
}

// Even if the process took all the room that was left, and the other had shrunk by half.
bool OomCounters::Rise::had_better_victim(const Death& death) const {
  const auto found = std::ranges::find(candidates, death.pid, &Candidate::pid);
  if (found == candidates.end() || !death.peak_bytes || !limit) return false;
  Candidate grown = *found;
  grown.bytes = std::max(grown.bytes, *death.peak_bytes) + room_bytes;
  return std::ranges::any_of(candidates, [&](Candidate other) {
    // A small process may have gone with no sign in the cgroup's use.
    if (other.bytes < limit->bytes / 4) return false;
    other.bytes /= 2;
    return other.badness(limit->bytes) > grown.badness(limit->bytes);
  });
}

KillEvidence OomCounters::attribute_kill(const Death& death, std::uint64_t helper_kills) {
  const bool is_followed = !death.membership.empty() && counters_.contains(death.membership);
  Counter& counter = counters_.at(is_followed ? death.membership : own_membership_);
  KillEvidence evidence{counter.kills.has_value(), false, std::nullopt};
  // Before another look, which would find the memory free.
  for (const Followed& each : counter.limits) {
    constexpr double kAtLimit = 0.95;
    if (each.reading.limit.kind == Limit::kThrottle && each.reading.limit.share() > kAtLimit)
      evidence.throttle = each.reading.limit;
  }
  // All, since a kill also counts in the cgroups above, whose processes may be killed in reply.
  for (auto& [membership, each] : counters_) update(each);
  // The watcher's own helpers are the OOM killer's first choice.
  for (Rise& rise : counters_.at(own_membership_).rises) {
    const std::uint64_t taken = std::min(rise.unclaimed, helper_kills);
    rise.unclaimed -= taken;
    helper_kills -= taken;
  }

  const Clock::duration time_to_die = kTimeToDie + 1s * (death.peak_bytes.value_or(0) / kGiB);
  for (Rise& rise : counter.rises) {
    if (rise.unclaimed == 0 || death.ended - rise.seen_at > time_to_die) continue;
    if (death.started > rise.seen_at || rise.survivors.contains(death.pid)) {
      evidence.alibi = KillEvidence::kOutlivedIt;
    } else if (rise.had_better_victim(death)) {
      evidence.alibi = KillEvidence::kTooSmall;
    } else {
      --rise.unclaimed;
      return {true, true, rise.limit};
    }
  }
  return evidence;
}

}  // namespace memwatch::report
