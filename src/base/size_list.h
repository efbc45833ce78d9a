// Lists of named sizes, such as "heap=2GiB,cuda=10GiB".
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/units.h"

namespace memwatch {

struct ListEntry {
  std::string_view name;
  std::uint64_t* value;  // Left alone unless the list names it.
  std::optional<std::uint64_t> (*parse)(std::string_view text) = parse_size;
};

// Commas, semicolons or space separate the items, and a leading bare size is the first entry's.
// False for an empty list, a bad value, and a name that is unknown or repeated.
bool parse_list(std::string_view text, std::span<const ListEntry> entries);

}  // namespace memwatch
