#include "python/line_table.h"

namespace memwatch::python {
namespace {

// 3.9: pairs of increments, each giving the offset where a line starts and that line.
std::int64_t line_from_starts(Bytes table, std::int64_t line, std::int64_t offset) {
  for (; table.size() >= 2 && offset >= table[0]; table = table.subspan(2)) {
    offset -= table[0];
    line += static_cast<std::int8_t>(table[1]);
  }
  return line;
}

// 3.10: pairs of the length of a range and its line's increment.
std::int64_t line_from_ranges(Bytes table, std::int64_t line, std::int64_t offset) {
  constexpr std::uint8_t kNoLine = 0x80;
  for (; table.size() >= 2; table = table.subspan(2)) {
    if (table[1] != kNoLine) line += static_cast<std::int8_t>(table[1]);
    offset -= table[0];
    if (offset < 0) return table[1] == kNoLine ? 0 : line;
  }
  return 0;
}

// Six bits a byte, lowest first, with the sign in the lowest bit of all.
std::int64_t signed_varint(Bytes bytes) {
  constexpr std::size_t kMostBytes = 6;
  std::int64_t value = 0;
  for (std::size_t index = 0; index < bytes.size() && index < kMostBytes; ++index) {
    value |= std::int64_t{bytes[index] & 63} << (6 * index);
    if ((bytes[index] & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// From 3.11: entries whose first byte, alone in having its top bit set, holds a form and a length.
std::int64_t line_from_locations(Bytes table, std::int64_t line, std::int64_t offset) {
  constexpr int kOneLine = 10;  // This form and the next two add 0, 1 and 2.
  constexpr int kNoColumns = 13;
  constexpr int kNoLine = 15;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const int first = table[index];
    if (first < 0x80) continue;
    const int form = first >> 3 & 15;
    if (form >= kOneLine && form != kNoLine) {
      line += form < kNoColumns ? form - kOneLine : signed_varint(table.subspan(index + 1));
    }
    offset -= std::int64_t{2} * ((first & 7) + 1);
    if (offset < 0) return form == kNoLine ? 0 : line;
  }
  return 0;
}

}  // namespace

std::int64_t line_at(int minor_version, Bytes table, int first_line, std::int64_t offset) {
  if (offset < 0) return first_line;
  if (minor_version == 9) return line_from_starts(table, first_line, offset);
  if (minor_version == 10) return line_from_ranges(table, first_line, offset);
  return line_from_locations(table, first_line, offset);
}

}  // namespace memwatch::python
