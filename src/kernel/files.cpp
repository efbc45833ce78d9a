#include "kernel/files.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>

#include "model/text.h"

namespace memwatch::report {

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

std::string read_process_file(int pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name));
}

std::optional<std::uint64_t> leading_number(std::string_view text, int base) {
  text = trimmed(text);
  std::uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number, base).ec != std::errc())
    return std::nullopt;
  return number;
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  for (std::size_t place = 0; (place = text.find(label, place)) != std::string_view::npos;
       ++place) {
    if (place == 0 || text[place - 1] == '\n')
      return leading_number(text.substr(place + label.size()));
  }
  return std::nullopt;
}

std::uint64_t kibibytes_after(std::string_view text, std::string_view label) {
  return number_after(text, label).value_or(0) * kKiB;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

// Lines look like "7f00-7f80 r-xp 00000000 fe:00 1234   /usr/lib/libc.so.6".
std::vector<KernelMapping> read_mappings(int pid) {
  std::vector<KernelMapping> mappings;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string storage; std::getline(maps, storage);) {
    const std::string_view line = storage;
    if (line.ends_with("[vsyscall]") || line.find(' ') == std::string_view::npos) continue;
    const std::uint64_t start = leading_number(line, 16).value_or(0);
    const std::uint64_t end = leading_number(line.substr(line.find('-') + 1), 16).value_or(0);
    mappings.push_back({start, end - start, !line.substr(line.find(' ')).starts_with(" ---"),
                        storage.substr(std::min(line.find_first_of("/["), line.size()))});
  }
  return mappings;
}

}  // namespace memwatch::report
