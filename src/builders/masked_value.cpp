#include "builders/masked_value.h"

#include <algorithm>

#include "base/text_buffer.h"
#include "builders/word_shapes.h"

namespace memwatch::report {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::size_t kTooShortForSecret = 4;
constexpr std::size_t kPortDigits = 5;
constexpr std::size_t kSizeDigits = 12;

bool has(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }

bool all_fields(std::string_view text, char separator, const auto& test) {
  while (!text.empty()) {
    if (!test(take_field(text, separator))) return false;
  }
  return true;
}

// A single colon is as in user:password, so only "::" divides names.
bool is_plain_selector(std::string_view text) {
  for (std::size_t end = 0; (end = text.find("::")) != kNowhere; text.remove_prefix(end + 2)) {
    if (!is_plain(text.substr(0, end))) return false;
  }
  return is_plain(text);
}

bool is_plain_path(std::string_view text) {
  return all_fields(text, '/', is_plain_selector) && !is_scattered_key(text);
}

// Letters alone, or small words and numbers with something between them. A digit or a sign that is
// stuck to a word is how people make passwords.
bool is_word(std::string_view text) {
  constexpr std::size_t kLongest = 15;
  if (std::ranges::all_of(text, is_letter)) return text.size() <= kLongest;
  const bool has_digit = std::ranges::any_of(text, is_digit);
  return text.find_first_of("-_.") != kNowhere && std::ranges::all_of(text, [&](char character) {
           return is_lower(character) || is_digit(character) || has("-_.*", {&character, 1}) ||
                  (is_upper(character) && !has_digit);
         });
}

bool is_variable(std::string_view text) {
  return text.starts_with('$') && text.size() > 1 &&
         text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_{}", 1) == kNowhere;
}

bool is_harmless(std::string_view text, Trust trust) {
  if (is_number(text, trust == Trust::kDoubtful ? kPortDigits : kSizeDigits)) return true;
  if (trust >= Trust::kUnknown && (text.size() <= kTooShortForSecret || text == "false"))
    return true;
  if (!is_plain_path(text)) return false;
  if (is_rooted(text) || !extension_of(text).empty() || is_variable(text)) return true;
  if (trust == Trust::kDoubtful) return false;
  return trust == Trust::kHarmless || has(text, "/") || has(text, "::") ||
         (trust == Trust::kOperand && is_word(text));
}

// Temporary and hashed names go, and the folders and the extension stay.
std::string masked_path(std::string_view path) {
  std::string shown;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(name.size());
    if (is_plain_selector(name)) {
      shown += name;
    } else {
      shown.append(kMask).append(path.empty() ? extension_of(name) : "");
    }
    if (path.empty()) break;
    shown += '/';
    path.remove_prefix(1);
  }
  return is_scattered_key(shown) ? std::string(kMask) : shown;
}

// What follows "scheme://". A password may hold any character, so it ends at the last @.
std::string masked_address(std::string_view address) {
  std::string shown;
  if (const std::size_t login_end = address.rfind('@'); login_end != kNowhere) {
    if (address.find_first_of("?#;") < login_end) return std::string(kMask);
    shown.append(kMask) += '@';
    address.remove_prefix(login_end + 1);
  }
  const std::size_t query = std::min(address.find_first_of("?#;"), address.size());
  const std::string_view place = address.substr(0, query);
  const std::string_view server = place.substr(0, place.find('/'));
  std::string_view port = server;
  const std::string_view host = take_field(port, ':');
  if (!is_plain(host) || !(port.empty() || is_number(port, kPortDigits))) return std::string(kMask);
  shown.append(server).append(masked_path(place.substr(server.size())));
  if (query != address.size()) shown.append(1, address[query]).append(kMask);
  return shown;
}

std::string_view name_before(std::string_view text, char sign) {
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, [](char character) {
                                return is_alphanumeric(character) || has("_-.+[]", {&character, 1});
                              }));
  return text.substr(name.size()).starts_with(sign) && is_plain(name) ? name : "";
}

std::string masked_unnamed(std::string_view text, Trust trust) {
  const auto passes = [&](std::string_view field) { return is_harmless(field, trust); };
  if (text.empty() || (trust != Trust::kNone && passes(text))) return std::string(text);
  if (trust < Trust::kUnknown) return std::string(kMask);
  if (const std::size_t scheme = text.find("://");
      scheme != kNowhere && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz23+:") > scheme) {
    const std::string_view start = text.substr(0, scheme + 3);
    if (all_fields(text.substr(0, scheme), ':', is_plain))
      return std::string(start) + masked_address(text.substr(start.size()));
  }
  if (has(text, ",") && all_fields(text, ',', passes)) return std::string(text);
  // Such as test:unit, or //src/cache:cache_test.
  const auto is_name = [&](std::string_view field) {
    return field.empty() || (passes(field) && trust_after(field) >= Trust::kUnknown);
  };
  if (trust == Trust::kHarmless && all_fields(text, ':', is_name)) return std::string(text);
  // Such as a class path, or a volume.
  const auto is_place = [](std::string_view field) { return is_harmless(field, Trust::kUnknown); };
  if (has(text.substr(0, text.find(':')), "/") && all_fields(text, ':', is_place))
    return std::string(text);
  // Such as cuda:0, a header, or user:password.
  if (const std::string_view name = name_before(text, ':'); !name.empty()) {
    const Trust after = std::min(trust_after(name), Trust::kDoubtful);
    return std::string(name) + ':' + masked_unnamed(text.substr(name.size() + 1), after);
  }
  // Base64 has slashes too, but no dots.
  const bool is_path = is_rooted(text) || (has(text, "/") && !extension_of(text).empty());
  return is_path && text.find_first_of("@=, \t\n") == kNowhere ? masked_path(text)
                                                               : std::string(kMask);
}

}  // namespace

std::string_view assigned_name(std::string_view text) { return name_before(text, '='); }

std::string masked_value(std::string_view text, Trust trust) {
  std::string shown;
  // As in --env=NAME=value, the innermost name counts.
  for (std::string_view name; trust >= Trust::kUnknown && !(name = assigned_name(text)).empty();) {
    // Base64 ends in =.
    if (text.find_first_not_of('=', name.size()) == kNowhere && !is_word(name)) break;
    shown.append(name) += '=';
    text.remove_prefix(name.size() + 1);
    trust = trust_after(name);
  }
  return shown + masked_unnamed(text, trust);
}

}  // namespace memwatch::report
