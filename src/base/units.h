// Sizes and counts as people read and type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text_buffer.h"

namespace memwatch {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

// How far `value` is above `bound`; 0 if it is not.
constexpr std::uint64_t excess(std::uint64_t value, std::uint64_t bound) {
  return value > bound ? value - bound : 0;
}

// Written in binary units with at least three significant digits: "1023 B", "3.55 PiB".
struct Bytes {
  std::uint64_t value;
};
TextWriter& operator<<(TextWriter& out, Bytes bytes);

// Written with thousands separators: "1,656,206".
struct Count {
  std::uint64_t value;
};
TextWriter& operator<<(TextWriter& out, Count count);

// Reads "1048576", "1,048,576", "512MiB", "1.5 GiB", "2g" or "512Mi". KB to EB are powers of 1000,
// every other suffix is a power of 1024, and case is ignored. Fractions of a byte are dropped.
std::optional<std::uint64_t> parse_size(std::string_view text);

// Reads a whole number, with or without thousands separators.
std::optional<std::uint64_t> parse_count(std::string_view text);

// ASCII only, whatever the program's locale.
constexpr char lower_case(char character) {
  return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a')
                                              : character;
}
bool equals_ignoring_case(std::string_view left, std::string_view right);

std::string_view trimmed(std::string_view text);

}  // namespace memwatch
