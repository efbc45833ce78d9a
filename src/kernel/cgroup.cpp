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

std::optional<Limit> Cgroup::limit_of(const Level& level, std::uint64_t machine_bytes) const {
  const std::uint64_t bytes =
      number_in(level.folder + (version_1_ ? "/memory.limit_in_bytes" : "/memory.max"));
  if (bytes == 0 || bytes >= machine_bytes) return std::nullopt;
  return Limit{Limit::kCgroup,
               level.name == "/" ? "the container's limit"
                                 : "the limit of cgroup " + shortened(printable(level.name), 30),
               bytes, bytes};
}

std::uint64_t Cgroup::used_in(const Level& level) const {
  const std::uint64_t charged =
      number_in(level.folder + (version_1_ ? "/memory.usage_in_bytes" : "/memory.current"));
  const std::string stat = read_file(level.folder + "/memory.stat");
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

std::vector<Limit> Cgroup::limits(std::uint64_t machine_bytes) const {
  std::vector<Limit> limits;
  for (const Level& level : levels_) {
    if (auto limit = limit_of(level, machine_bytes)) {
      limit->used_bytes = used_in(level);
      limits.push_back(*limit);
    }
  }
  return limits;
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

std::optional<Limit> Cgroup::limit_reached(std::uint64_t machine_bytes) const {
  for (const Level& level : levels_) {
    auto limit = limit_of(level, machine_bytes);
    if (!limit) continue;
    const bool reached =
        version_1_
            ? number_in(level.folder + "/memory.max_usage_in_bytes") >=
                  limit->bytes - limit->bytes / 100
            : number_after(read_file(level.folder + "/memory.events"), "oom ").value_or(0) != 0;
    if (reached) return limit;
  }
  return std::nullopt;
}

}  // namespace memwatch::report
