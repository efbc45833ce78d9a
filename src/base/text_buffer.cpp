#include "base/text_buffer.h"

#include <bit>

namespace memwatch {
namespace {

struct Character {
  char32_t code;
  std::size_t bytes;
};

// The first one; a NUL for a byte that starts none. mbrtoc32 would follow the program's locale.
Character decode(std::string_view text) {
  constexpr Character kInvalid{0, 1};
  constexpr std::array<char32_t, 5> kLeastCode = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes >= kLeastCode.size() || bytes > text.size()) return kInvalid;
  char32_t code = lead & 0x7fU >> bytes;
  for (std::size_t index = 1; index < bytes; ++index) {
    if ((text[index] & 0xc0) != 0x80) return kInvalid;
    code = code << 6 | (text[index] & 0x3f);
  }
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kLeastCode[bytes] || code > 0x10ffff || is_surrogate ? kInvalid
                                                                     : Character{code, bytes};
}

// Terminal controls, line separators, and the marks that reorder the text after them.
bool is_control(char32_t code) {
  return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

bool is_space(char32_t code) {
  return code == ' ' || code == 0xa0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200a) ||
         code == 0x202f || code == 0x205f || code == 0x3000;
}

// GitHub obeys "::" after a line's indentation, and wrapping can put any word there. "##[",
// "##vso[" and "##teamcity[" work anywhere in a line, and the bracket may be that of a process id.
bool starts_command(std::string_view text, bool starts_word) {
  if (text.starts_with("::")) return starts_word;
  if (!text.starts_with("##")) return false;
  const std::size_t after = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 2);
  return after == std::string_view::npos || text[after] == '[';
}

}  // namespace

TextWriter& TextWriter::operator<<(Printable outside) {
  bool starts_word = true;
  for (std::string_view rest = outside.text; !rest.empty();) {
    const auto [code, bytes] = decode(rest);
    // Half a character would not be UTF-8.
    const bool fits = size_ + bytes < storage_.size();
    truncated_ |= !fits;
    const bool is_safe = fits && !is_control(code) && !starts_command(rest, starts_word);
    *this << (is_safe ? std::string_view(rest.data(), bytes) : "?");
    starts_word = is_space(code);
    rest.remove_prefix(bytes);
  }
  return *this;
}

}  // namespace memwatch
