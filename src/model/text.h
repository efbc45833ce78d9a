// Small pieces of report text.
#pragma once

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text_buffer.h"
#include "base/units.h"

namespace memwatch::report {

// Whatever a TextWriter can write, as a string of up to 255 characters.
std::string to_text(const auto& value) {
  TextBuffer<256> text;
  text << value;
  return std::string(text.view());
}

inline std::string size_text(std::uint64_t bytes) { return to_text(Bytes{bytes}); }
inline std::string count_text(std::uint64_t count) { return to_text(Count{count}); }

// "1 block", "2,000 blocks".
inline std::string counted(std::uint64_t count, std::string_view noun,
                           std::string_view plural_ending = "s") {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : plural_ending);
}

// Of a sum.
struct Term {
  std::uint64_t bytes;
  std::string_view name;
};

// "840 MiB live heap + 318 MiB kept by malloc", leaving out what is 0.
inline std::string sum_text(const std::vector<Term>& parts) {
  std::string text;
  for (const auto& [bytes, name] : parts) {
    if (bytes != 0)
      text += fmt::format("{}{} {}", text.empty() ? "" : " + ", size_text(bytes), name);
  }
  return text;
}

// Text from outside, made safe for a log.
inline std::string printable(std::string_view outside) {
  std::string text(outside.size() + 1, '\0');
  text.resize((TextWriter(text) << Printable{outside}).view().size());
  return text;
}

// At most `width` bytes, with "..." in place of the middle. Whole UTF-8 characters are kept.
inline std::string shortened(std::string text, std::size_t width) {
  constexpr std::string_view kGap = "...";
  if (text.size() <= width || width < kGap.size()) return text;
  const auto continues = [&](std::size_t index) { return (text[index] & 0xC0) == 0x80; };
  std::size_t head = (width - kGap.size()) / 3;
  std::size_t tail = text.size() - (width - kGap.size() - head);
  while (head > 0 && continues(head)) --head;
  while (tail < text.size() && continues(tail)) ++tail;
  return text.replace(head, tail - head, kGap);
}

}  // namespace memwatch::report
