#include "kernel/system_facts.h"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "kernel/files.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

std::uint64_t read_setting(std::string_view name) {
  return leading_number(read_file(fmt::format("/proc/sys/vm/{}", name))).value_or(0);
}

// The file needs no permission, unlike the call, but gVisor has no such file.
std::optional<std::uint64_t> read_limit(int pid, std::string_view label, __rlimit_resource which) {
  const std::string limits = read_process_file(pid, "limits");
  if (!limits.empty()) return number_after(limits, label);
  rlimit limit{};
  if (prlimit(pid, which, nullptr, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
    return std::nullopt;
  return limit.rlim_cur;
}

void count_mappings(int pid, SystemFacts& facts) {
  std::map<std::string, std::uint64_t, std::less<>> counts;
  for (const auto& [start, bytes, accessible, label] : read_mappings(pid)) {
    const std::string_view path =
        label.starts_with('/') ? std::string_view(label) : std::string_view();
    if (path.starts_with("/memfd:memwatch-")) {
      facts.ledger_bytes += bytes;
    } else if (!accessible) {
      facts.reserved_bytes += bytes;
    } else if (!path.empty() && !path.ends_with("/libmemwatch.so")) {
      facts.file_bytes += bytes;
    }
    ++facts.map_count;
    ++counts[path.empty() ? "anonymous memory" : std::string(path)];
  }
  const auto commonest =
      std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; });
  if (commonest != counts.end())
    std::tie(facts.commonest_mapping, facts.commonest_mapping_count) = *commonest;
}

}  // namespace

SystemFacts read_system_facts(int pid) {
  SystemFacts facts;
  const std::string machine = read_file("/proc/meminfo");
  facts.ram_bytes = kibibytes_after(machine, "MemTotal:");
  facts.swap_bytes = kibibytes_after(machine, "SwapTotal:");
  facts.available_bytes = kibibytes_after(machine, "MemAvailable:");
  facts.committed_bytes = kibibytes_after(machine, "Committed_AS:");
  facts.commit_limit_bytes = kibibytes_after(machine, "CommitLimit:");
  facts.overcommit_mode = static_cast<int>(read_setting("overcommit_memory"));
  facts.max_map_count = read_setting("max_map_count");

  const std::string status = read_process_file(pid, "status");
  facts.virtual_bytes = kibibytes_after(status, "VmSize:");
  facts.data_bytes = kibibytes_after(status, "VmData:");
  facts.rss_bytes = kibibytes_after(status, "VmRSS:");
  facts.address_space_limit = read_limit(pid, "Max address space", RLIMIT_AS);
  facts.process_limit = read_limit(pid, "Max processes", RLIMIT_NPROC);
  facts.thread_count = number_after(status, "Threads:").value_or(0);
  facts.data_limit = read_limit(pid, "Max data size", RLIMIT_DATA);

  // As the kernel's __vm_enough_memory takes them off. Root may use the administrator's part.
  const bool is_root = number_after(status, "Uid:") == 0;
  facts.commit_reserve_bytes =
      (is_root ? 0 : read_setting("admin_reserve_kbytes") * kKiB) +
      std::min(facts.virtual_bytes / 32, read_setting("user_reserve_kbytes") * kKiB);
  count_mappings(pid, facts);
  return facts;
}

SharedMemoryUse read_shared_memory_use() {
  struct statvfs figures{};
  statvfs("/dev/shm", &figures);
  return {figures.f_blocks * figures.f_frsize, figures.f_bavail * figures.f_frsize};
}

Footprint read_footprint(int pid) {
  const std::string statm = read_process_file(pid, "statm");
  const std::vector fields = split(statm, ' ');
  const auto bytes = [&](std::size_t index) {
    return index < fields.size() ? leading_number(fields[index]).value_or(0) * getpagesize() : 0;
  };
  return {bytes(0), bytes(1), bytes(5), excess(bytes(1), bytes(2))};
}

std::uint64_t read_peak_rss(int pid) {
  return kibibytes_after(read_process_file(pid, "status"), "VmHWM:");
}

}  // namespace memwatch::report
