#include "builders/word_shapes.h"

#include <algorithm>
#include <array>

#include "base/units.h"

namespace memwatch::report {
namespace {

// For each letter, those that commonly follow it. They make up 96% of the pairs in the words of C
// headers and Python's library, and 40% of random pairs.
constexpr std::array<std::string_view, 26> kFollowers = {"bcdfgiklmnprstuvxy",
                                                         "aeilorsuy",
                                                         "acehiklorstu",
                                                         "adeilorsu",
                                                         "abcdefgilmnopqrstvwxy",
                                                         "aefilorstu",
                                                         "aehilnorsu",
                                                         "aeiort",
                                                         "abcdefglmnoprstvxz",
                                                         "aeos",
                                                         "eis",
                                                         "adeilostuy",
                                                         "abeimopsuv",
                                                         "acdefgiklnostuv",
                                                         "abcdfgiklmnoprstuvw",
                                                         "aeiloprstuy",
                                                         "u",
                                                         "acdefgiklmnoprstuvy",
                                                         "acehiklmopstuy",
                                                         "acdefhilmoprstuwy",
                                                         "abcdefgilmnprst",
                                                         "aeio",
                                                         "aehinors",
                                                         "ceipt",
                                                         "inpst",
                                                         "e"};

bool is_common_pair(char first, char second) {
  if (((first | second) & 0x80) != 0) return true;
  return kFollowers[lower_case(first) - 'a'].find(lower_case(second)) != std::string_view::npos;
}

// How many of the steps from one character to the next a name would seldom take.
std::size_t oddities_in(std::string_view run) {
  std::size_t count = 0;
  std::size_t numbers_left = 0;
  for (std::size_t place = 1; place < run.size(); ++place) {
    const char before = run[place - 1];
    const char here = run[place];
    if (is_digit(here)) {
      count += !is_digit(before);
    } else if (is_digit(before)) {
      count += ++numbers_left;
    } else if (is_lower(before) && is_upper(here)) {
      const bool starts_word =
          place + 2 < run.size() && is_lower(run[place + 1]) && is_lower(run[place + 2]);
      count += !starts_word;
    } else {
      count += !is_common_pair(before, here);
    }
  }
  return count;
}

std::string_view first_run(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_alphanumeric)};
}

bool is_too_odd(std::size_t oddities, std::size_t length) {
  constexpr std::size_t kAlwaysPlain = 7;
  return length > kAlwaysPlain && oddities > 2 + length / 8;
}

bool is_long_hexadecimal(std::string_view run) {
  constexpr std::size_t kLong = 12;
  return run.size() >= kLong &&
         run.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

}  // namespace

bool is_plain(std::string_view text) {
  constexpr std::string_view kPunctuation = "_-.+*?[]^$~%{}|";
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view run = first_run(rest);
    if (run.empty() && kPunctuation.find(rest[0]) == std::string_view::npos) return false;
    if (is_too_odd(oddities_in(run), run.size()) || is_long_hexadecimal(run)) return false;
    rest.remove_prefix(std::max<std::size_t>(run.size(), 1));
  }
  return !is_scattered_key(text);
}

bool is_scattered_key(std::string_view text) {
  std::size_t oddities = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view run = first_run(rest);
    oddities += oddities_in(run);
    rest.remove_prefix(std::max<std::size_t>(run.size(), 1));
  }
  constexpr std::size_t kShortestKey = 14;
  return text.size() >= kShortestKey && oddities > 3 + text.size() / 6;
}

bool is_number(std::string_view text, std::size_t longest_run) {
  constexpr std::size_t kLongestUnit = 3;
  constexpr std::size_t kMostDigits = 15;
  for (std::size_t cut = 0; cut < kLongestUnit && !text.empty(); ++cut) {
    if (is_letter(text.back()) || text.back() == '%') text.remove_suffix(1);
  }
  std::size_t run = 0;
  std::size_t digits = 0;
  for (const char character : text) {
    if (is_digit(character)) {
      if (++run > longest_run || ++digits > kMostDigits) return false;
    } else if (std::string_view(digits == 0 ? "+-." : "+-.,:_ex").find(character) ==
               std::string_view::npos) {
      return false;
    } else {
      run = 0;
    }
  }
  return digits != 0;
}

bool is_rooted(std::string_view text) {
  return text.starts_with('/') || text.starts_with("./") || text.starts_with("../") ||
         text.starts_with("~/");
}

std::string_view extension_of(std::string_view text) {
  constexpr std::size_t kLongest = 8;  // ".parquet"
  const std::string_view ending = text.substr(std::min(text.rfind('.'), text.size()));
  const bool fits = ending.size() > 1 && ending.size() <= kLongest && is_lower(ending[1]) &&
                    std::ranges::all_of(ending.substr(1), [](char character) {
                      return is_lower(character) || is_digit(character);
                    });
  return fits ? ending : "";
}

}  // namespace memwatch::report
