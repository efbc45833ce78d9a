// What a piece of a command line looks like.
#pragma once

#include <string_view>

namespace memwatch::report {

constexpr bool is_digit(char character) { return character >= '0' && character <= '9'; }
constexpr bool is_upper(char character) { return character >= 'A' && character <= 'Z'; }
// Bytes outside ASCII count as small letters.
constexpr bool is_lower(char character) {
  return (character >= 'a' && character <= 'z') || (character & 0x80) != 0;
}
constexpr bool is_letter(char character) { return is_lower(character) || is_upper(character); }
constexpr bool is_alphanumeric(char character) {
  return is_letter(character) || is_digit(character);
}

// Reads as a name that a person made up, such as resnet50 or x86_64-linux-gnu, and not as a key.
bool is_plain(std::string_view text);

// Reads as a key in short groups, as base64 between its slashes does.
bool is_scattered_key(std::string_view text);

// Such as 8, -1, 1e-3, 4GiB, 0,1 or 8080:80, with no more than `longest_run` digits in a row.
bool is_number(std::string_view text, std::size_t longest_run);

// Starts at a known folder: /, ./, ../ or ~/.
bool is_rooted(std::string_view text);

// Such as ".cpp" or ".mp4". Empty if there is none.
std::string_view extension_of(std::string_view text);

}  // namespace memwatch::report
