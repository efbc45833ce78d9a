// Reading the text files of /proc and of cgroups. A file that cannot be read is empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memwatch::report {

std::string read_file(const std::string& path);
std::string read_process_file(int pid, std::string_view name);

// None for "max" or "unlimited".
std::optional<std::uint64_t> leading_number(std::string_view text, int base = 10);

// On the line that starts with the label.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label);
std::uint64_t kibibytes_after(std::string_view text, std::string_view label);

// Without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

struct KernelMapping {
  std::uint64_t start;
  std::uint64_t bytes;
  bool accessible;
  std::string label;  // A path, a name such as "[heap]", or nothing.
};
std::vector<KernelMapping> read_mappings(int pid);

}  // namespace memwatch::report
