#include "report/system_facts.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <sstream>

#include "report/text.h"

namespace memwatch::report {
namespace {

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

std::string read_process_file(int pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name));
}

std::optional<std::uint64_t> leading_number(std::string_view text, int base = 10) {
  text = trimmed(text);
  std::uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number, base).ec != std::errc())
    return std::nullopt;
  return number;
}

// None for a missing line, and for "unlimited".
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  const std::size_t place = text.starts_with(label) ? 0 : text.find(fmt::format("\n{}", label));
  if (place == std::string_view::npos) return std::nullopt;
  return leading_number(text.substr(place + label.size() + (place == 0 ? 0 : 1)));
}

std::uint64_t kibibytes_after(std::string_view text, std::string_view label) {
  return number_after(text, label).value_or(0) * kKiB;
}

std::uint64_t read_setting(std::string_view name) {
  return leading_number(read_file(fmt::format("/proc/sys/vm/{}", name))).value_or(0);
}

// Lines look like "7f00-7f80 r-xp 00000000 fe:00 1234   /usr/lib/libc.so.6".
void read_mappings(int pid, SystemFacts& facts) {
  std::map<std::string, std::uint64_t, std::less<>> counts;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string storage; std::getline(maps, storage);) {
    const std::string_view line = storage;
    if (line.ends_with("[vsyscall]") || line.find(' ') == std::string_view::npos) continue;
    const std::uint64_t bytes = leading_number(line.substr(line.find('-') + 1), 16).value_or(0) -
                                leading_number(line, 16).value_or(0);
    const std::string_view path = line.substr(std::min(line.find('/'), line.size()));
    if (path.starts_with("/memfd:memwatch-")) {
      facts.ledger_bytes += bytes;
    } else if (line.substr(line.find(' ')).starts_with(" ---")) {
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
  const std::string limits = read_process_file(pid, "limits");
  facts.address_space_limit = number_after(limits, "Max address space");
  facts.data_limit = number_after(limits, "Max data size");

  // As the kernel's __vm_enough_memory takes them off. Root may use the administrator's part.
  const bool is_root = number_after(status, "Uid:") == 0;
  facts.commit_reserve_bytes =
      (is_root ? 0 : read_setting("admin_reserve_kbytes") * kKiB) +
      std::min(facts.virtual_bytes / 32, read_setting("user_reserve_kbytes") * kKiB);
  read_mappings(pid, facts);
  return facts;
}

std::uint64_t read_peak_rss(int pid) {
  return kibibytes_after(read_process_file(pid, "status"), "VmHWM:");
}

}  // namespace memwatch::report
