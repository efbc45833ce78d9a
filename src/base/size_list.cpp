#include "base/size_list.h"

#include <algorithm>

namespace memwatch {
namespace {

constexpr std::string_view kSeparators = ",; \t\r\n";

std::string_view without_last_separators(std::string_view text) {
  return {text.data(), text.find_last_not_of(kSeparators) + 1};
}

// Removes what follows the first `kept` characters, and returns it.
std::string_view take_after(std::string_view& text, std::size_t kept) {
  const std::string_view tail(text.data() + kept, text.size() - kept);
  text.remove_suffix(tail.size());
  return tail;
}

}  // namespace

// Read from the right: values hold separators too ("50,000", "2 GiB"), but names do not.
bool parse_list(std::string_view text, std::span<const ListEntry> entries) {
  text = without_last_separators(text);
  if (text.empty()) return false;
  std::uint64_t named = 0;  // A bit for each entry.
  while (!text.empty()) {
    const std::string_view value = take_after(text, text.rfind('=') + 1);
    std::string_view name = entries.front().name;
    if (!text.empty()) {
      text = trimmed({text.data(), text.size() - 1});
      name = take_after(text, text.find_last_of(kSeparators) + 1);
      text = without_last_separators(text);
    }
    const auto entry = std::ranges::find_if(
        entries, [&](const ListEntry& known) { return equals_ignoring_case(known.name, name); });
    const std::uint64_t bit = std::uint64_t{1} << (entry - entries.begin());
    if (entry == entries.end() || (named & bit) != 0) return false;
    named |= bit;
    const auto number = entry->parse(value);
    if (!number) return false;
    *entry->value = *number;
  }
  return true;
}

}  // namespace memwatch
