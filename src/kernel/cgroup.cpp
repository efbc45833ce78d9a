#include "kernel/cgroup.h"

#include <algorithm>

#include "kernel/files.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

bool lists_memory(std::string_view names) {
  return std::ranges::count(split(names, ','), "memory") != 0;
}

// Lines look like "4:memory:/job" in version 1, which wins on a machine with both, or "0::/job".
std::optional<std::string_view> find_path(std::string_view membership, bool version_1) {
  for (std::string_view line : split(membership, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const std::string_view controllers = line.substr(0, line.find(':'));
    if (version_1 ? lists_memory(controllers) : controllers.empty())
      return line.substr(line.find(':') + 1);
  }
  return std::nullopt;
}

// mountinfo writes a space or a backslash, which systemd's names have, as three octal digits.
std::string unescaped(std::string_view field) {
  std::string text(field);
  for (std::size_t place = 0; (place = text.find('\\', place)) != std::string::npos; ++place) {
    text.replace(place, 4, 1,
                 static_cast<char>(leading_number(text.substr(place + 1, 3), 8).value_or('?')));
  }
  return text;
}

std::uint64_t number_in(const std::string& path) {
  return leading_number(read_file(path)).value_or(0);
}

std::uint64_t limit_in(const std::string& path) {
  return leading_number(read_file(path)).value_or(UINT64_MAX);
}

}  // namespace

std::optional<Cgroup> Cgroup::locate(std::string_view membership, std::string_view mounts) {
  Cgroup cgroup;
  cgroup.version_1_ = find_path(membership, true).has_value();
  const auto found = find_path(membership, cgroup.version_1_);
  if (!found) return std::nullopt;
  // "36 25 0:31 ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE CONTROLLERS"
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector fields = split(line, ' ');
    constexpr std::size_t kLeastFields = 10;
    if (fields.size() < kLeastFields) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (cgroup.version_1_ ? type != "cgroup" || !lists_memory(fields.back()) : type != "cgroup2")
      continue;
    // A container may have only its own part of the tree mounted.
    const std::string root = fields[3] == "/" ? "" : unescaped(fields[3]);
    std::string path(*found == "/" ? "" : *found);
    if (!(path + '/').starts_with(root + '/')) continue;
    for (;; path.resize(path.rfind('/'))) {
      cgroup.levels_.push_back(
          {path.empty() ? "/" : path, unescaped(fields[4]) + path.substr(root.size())});
      if (path.size() == root.size()) return cgroup;
    }
  }
  return std::nullopt;
}

std::uint64_t Cgroup::resident_in(const Level& level, std::string_view stat) const {
  const std::uint64_t charged =
      number_in(level.folder + (version_1_ ? "/memory.usage_in_bytes" : "/memory.current"));
  const auto figure = [&](std::string_view label) { return number_after(stat, label).value_or(0); };
  // The file lists leave out shared memory, which cannot be dropped. Version 1 does not say how
  // much kernel memory is cache; after a build nearly all of it is.
  const std::uint64_t reclaimable =
      version_1_ ? figure("total_active_file ") + figure("total_inactive_file ") +
                       number_in(level.folder + "/memory.kmem.usage_in_bytes")
                 : figure("active_file ") + figure("inactive_file ") + figure("slab_reclaimable ");
  // The statistics lag behind the charge, so cache that was just added could pass for use.
  const std::uint64_t known = version_1_
                                  ? figure("total_active_anon ") + figure("total_inactive_anon ") +
                                        figure("total_unevictable ")
                                  : figure("anon ") + figure("shmem ") + figure("kernel_stack ") +
                                        figure("pagetables ") + figure("slab_unreclaimable ") +
                                        figure("sock ") + figure("unevictable ");
  constexpr std::uint64_t kLag = 2 * kMiB;
  return std::min(excess(charged, reclaimable), known + kLag);
}

// The kernel swaps before it kills, as mem_cgroup_get_max reckons, but others may have taken some
// of the machine's swap.
void Cgroup::add_swap(const Level& level, std::string_view stat, const MachineMemory& machine,
                      Limit& limit) const {
  const std::uint64_t memory_limit = limit.bytes;
  const bool swaps =
      version_1_ ? number_in(level.folder + "/memory.swappiness") != 0 : machine.swaps;
  std::uint64_t room = swaps ? machine.free_swap_bytes : 0;
  const std::uint64_t swapped = version_1_ ? number_after(stat, "total_swap ").value_or(0)
                                           : number_in(level.folder + "/memory.swap.current");
  if (version_1_) {
    // This one is for memory and swap together.
    limit.bytes = std::min(memory_limit + swapped + room,
                           limit_in(level.folder + "/memory.memsw.limit_in_bytes"));
    limit.used_bytes += swapped;
  } else {
    for (const Level& each : levels_) {
      if (const std::uint64_t most = limit_in(each.folder + "/memory.swap.max"); most != UINT64_MAX)
        room = std::min(room, excess(most, number_in(each.folder + "/memory.swap.current")));
    }
    limit.bytes += swapped + room;
    // These pages are in both places.
    limit.used_bytes += excess(swapped, number_after(stat, "swapcached ").value_or(0));
  }
  if (limit.bytes > memory_limit) limit.name += " with swap";
}

std::uint64_t Cgroup::hits_of(const Level& level) const {
  if (version_1_) {
    return number_in(level.folder + "/memory.failcnt") +
           number_in(level.folder + "/memory.memsw.failcnt");
  }
  // The other file includes the limits of cgroups below, since Linux 5.2, which added this one.
  std::string events = read_file(level.folder + "/memory.events.local");
  if (events.empty()) events = read_file(level.folder + "/memory.events");
  return number_after(events, "oom ").value_or(0);
}

std::vector<Cgroup::Reading> Cgroup::limits(const MachineMemory& machine) const {
  std::vector<Reading> readings;
  for (const Level& level : levels_) {
    const std::uint64_t most =
        limit_in(level.folder + (version_1_ ? "/memory.limit_in_bytes" : "/memory.max"));
    const std::uint64_t high = version_1_ ? UINT64_MAX : limit_in(level.folder + "/memory.high");
    if (std::min(most, high) >= machine.bytes) continue;
    const std::string stat = read_file(level.folder + "/memory.stat");
    const std::uint64_t resident = resident_in(level, stat);
    const bool is_top = level.name == "/";
    const std::string name = shortened(printable(level.name), 30);
    if (most != 0 && most < machine.bytes) {
      Limit limit{Limit::kCgroup, is_top ? "the container's limit" : "the limit of cgroup " + name,
                  most, resident};
      if (machine.swap_bytes != 0) add_swap(level, stat, machine, limit);
      readings.push_back({std::move(limit), hits_of(level)});
    }
    if (high != 0 && high < most) {
      readings.push_back({{Limit::kThrottle,
                           is_top ? "the container's memory.high" : "memory.high of cgroup " + name,
                           high, resident}});
    }
  }
  return readings;
}

std::optional<std::uint64_t> Cgroup::oom_kills() const {
  // In version 2 a cgroup has the file only if its parent hands the controller down.
  for (const Level& level : levels_) {
    const std::string events =
        read_file(level.folder + (version_1_ ? "/memory.oom_control" : "/memory.events"));
    if (!events.empty()) return number_after(events, "oom_kill ");
  }
  return std::nullopt;
}

bool Cgroup::is_killed_whole() const {
  return std::ranges::any_of(levels_, [](const Level& level) {
    return number_in(level.folder + "/memory.oom.group") != 0;
  });
}

std::vector<int> Cgroup::processes() const {
  std::vector<int> pids;
  const std::string lines = levels_.empty() ? "" : read_file(levels_[0].folder + "/cgroup.procs");
  // Those of another pid namespace are 0.
  for (const std::string_view line : split(lines, '\n')) {
    if (const std::uint64_t pid = leading_number(line).value_or(0)) pids.push_back(pid);
  }
  return pids;
}

}  // namespace memwatch::report
