#include "base/units.h"

#include <algorithm>
#include <array>
#include <limits>

namespace memwatch {
namespace {

using Wide = __uint128_t;

constexpr std::uint64_t kLargest = std::numeric_limits<std::uint64_t>::max();
constexpr std::array<std::string_view, 7> kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

// bytes / 1024^unit * scale, rounded to nearest.
std::uint64_t scaled(std::uint64_t bytes, unsigned unit, unsigned scale) {
  const unsigned shift = 10 * unit;
  return static_cast<std::uint64_t>((Wide{bytes} * scale + (Wide{1} << (shift - 1))) >> shift);
}

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// A separator counts only before exactly three digits, so "1,5" is refused rather than read as 15.
bool starts_with_thousands_group(std::string_view text) {
  return text.size() >= 4 && (text[0] == ',' || text[0] == '_') &&
         std::all_of(&text[1], &text[1] + 3, is_digit) && (text.size() == 4 || !is_digit(text[4]));
}

std::optional<std::uint64_t> take_whole_number(std::string_view& text) {
  if (text.empty() || !is_digit(text[0])) return std::nullopt;
  Wide number = 0;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (number != 0 && starts_with_thousands_group(text)) continue;
    if (!is_digit(text[0])) break;
    number = number * 10 + (text[0] - '0');
    if (number > kLargest) return std::nullopt;
  }
  return static_cast<std::uint64_t>(number);
}

std::optional<std::uint64_t> suffix_multiplier(std::string_view suffix) {
  for (const std::string_view plain : {"", "b", "byte", "bytes"}) {
    if (equals_ignoring_case(suffix, plain)) return 1;
  }
  const std::size_t power = std::string_view("kmgtpe").find(lower_case(suffix[0])) + 1;
  suffix.remove_prefix(1);
  const bool decimal = equals_ignoring_case(suffix, "b");
  const bool binary =
      suffix.empty() || equals_ignoring_case(suffix, "i") || equals_ignoring_case(suffix, "ib");
  if (power == 0 || !(decimal || binary)) return std::nullopt;
  std::uint64_t multiplier = 1;
  for (std::size_t step = 0; step < power; ++step) multiplier *= decimal ? 1000 : 1024;
  return multiplier;
}

}  // namespace

TextWriter& operator<<(TextWriter& out, Bytes bytes) {
  if (bytes.value < kKiB) return out << bytes.value << " B";
  unsigned unit = 1;
  while (scaled(bytes.value, unit, 1) >= 1024) ++unit;
  const std::uint64_t hundredths = scaled(bytes.value, unit, 100);
  const std::uint64_t tenths = scaled(bytes.value, unit, 10);
  if (hundredths < 1000) {
    out << hundredths / 100 << '.' << hundredths / 10 % 10 << hundredths % 10;
  } else if (tenths < 1000) {
    out << tenths / 10 << '.' << tenths % 10;
  } else {
    out << scaled(bytes.value, unit, 1);
  }
  return out << ' ' << kUnits[unit];
}

TextWriter& operator<<(TextWriter& out, Count count) {
  TextBuffer<24> digits;
  digits << count.value;
  std::size_t remaining = digits.view().size();
  for (const char digit : digits.view()) {
    out << digit;
    --remaining;
    if (remaining != 0 && remaining % 3 == 0) out << ',';
  }
  return out;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  text = trimmed(text);
  const bool bare_fraction = text.size() > 1 && text[0] == '.' && is_digit(text[1]);
  const auto whole = bare_fraction ? std::optional<std::uint64_t>(0) : take_whole_number(text);
  if (!whole) return std::nullopt;

  constexpr std::uint64_t kFinestFraction = 1'000'000'000'000'000'000;
  std::uint64_t numerator = 0;
  std::uint64_t denominator = 1;
  if (text.starts_with('.')) {
    for (text.remove_prefix(1); !text.empty() && is_digit(text[0]); text.remove_prefix(1)) {
      if (denominator == kFinestFraction) continue;
      numerator = numerator * 10 + (text[0] - '0');
      denominator *= 10;
    }
  }
  const auto multiplier = suffix_multiplier(trimmed(text));
  if (!multiplier) return std::nullopt;
  const Wide bytes = Wide{*whole} * *multiplier + Wide{numerator} * *multiplier / denominator;
  if (bytes > kLargest) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  text = trimmed(text);
  const auto number = take_whole_number(text);
  return text.empty() ? number : std::nullopt;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower_case, lower_case);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text.remove_suffix(text.size() - (text.find_last_not_of(kSpace) + 1));
  return text;
}

}  // namespace memwatch
