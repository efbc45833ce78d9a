#include "builders/secrets.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "base/units.h"

namespace memwatch::report {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr std::string_view kMask = "***";
constexpr std::string_view kSpaces = " \t\r\n";

bool is_in_name(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '-' ||
         character == '_';
}

// By the name's ending, so that --max-tokens and --tokenizer stay readable.
bool names_a_secret(std::string_view name) {
  std::string letters;
  for (const char character : name) {
    if (character != '-' && character != '_') letters += lower_case(character);
  }
  const Names endings = {"password",    "passwd",        "passphrase", "token",
                         "secret",      "apikey",        "accesskey",  "secretkey",
                         "privatekey",  "accountkey",    "authkey",    "credential",
                         "credentials", "authorization", "cookie",     "signature"};
  return std::ranges::any_of(endings, [&](auto ending) { return letters.ends_with(ending); }) ||
         std::ranges::count(Names{"pass", "auth", "sig"}, letters) != 0;
}

// Hugging Face, GitHub, GitLab, OpenAI, Slack and AWS start their keys so.
bool is_a_key(std::string_view word) {
  constexpr std::size_t kShortestKey = 20;
  const Names starts = {"hf_",    "ghp_", "gho_",  "ghs_", "github_pat_",
                        "glpat-", "sk-",  "xoxb-", "AKIA"};
  return word.size() >= kShortestKey &&
         word.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string_view::npos &&
         std::ranges::any_of(starts, [&](auto start) { return word.starts_with(start); });
}

// One argument. A secret in it runs to its end, unless it is a script, as after sh -c.
class Argument {
 public:
  Argument(std::string& text, bool is_script) : text_(text), is_script_(is_script) {}

  // Returns whether the next argument is a secret.
  bool mask() {
    mask_url_credentials();
    for (std::size_t start = 0; start < text_.size(); ++start) {
      if (!is_in_name(text_[start])) continue;
      const std::size_t end =
          std::find_if_not(text_.begin() + start, text_.end(), is_in_name) - text_.begin();
      const std::string name = text_.substr(start, end - start);
      const bool is_flag =
          name == "Bearer" || (names_a_secret(name) && word_at(start).starts_with('-'));
      if (is_flag && end == text_.size()) return true;
      if (is_a_key(name)) {
        hide(start, end);
        continue;
      }
      if (is_flag || names_a_secret(name)) mask_value(start, end, is_flag);
      start = end;
    }
    return false;
  }

 private:
  [[nodiscard]] char at(std::size_t place) const {
    return place < text_.size() ? text_[place] : '\0';
  }
  [[nodiscard]] bool is_quote(std::size_t place) const {
    return at(place) == '"' || at(place) == '\'';
  }

  [[nodiscard]] std::size_t next_of(std::string_view characters, std::size_t from) const {
    return std::min(text_.find_first_of(characters, from), text_.size());
  }

  [[nodiscard]] std::string_view word_at(std::size_t place) const {
    return std::string_view(text_).substr(text_.find_last_of(" \t\r\n\"'=", place) + 1);
  }

  // Quotes and backslashes keep a space inside it.
  [[nodiscard]] std::size_t end_of_shell_word(std::size_t place) const {
    for (; place < text_.size() && kSpaces.find(text_[place]) == std::string_view::npos; ++place) {
      if (is_quote(place)) {
        place = closing_quote(place);
      } else if (text_[place] == '\\') {
        ++place;
      }
    }
    return std::min(place, text_.size());
  }

  [[nodiscard]] std::size_t closing_quote(std::size_t opening) const {
    std::size_t place = opening + 1;
    while (place < text_.size() && text_[place] != text_[opening])
      place += text_[place] == '\\' ? 2 : 1;
    return std::min(place, text_.size());
  }

  void hide(std::size_t start, std::size_t end) {
    if (start < end) text_.replace(start, end - start, kMask);
  }

  // What follows NAME=, NAME: or "NAME":, or a flag and a space.
  void mask_value(std::size_t name, std::size_t place, bool is_flag) {
    const auto skip = [&](std::string_view characters) {
      place = std::min(text_.find_first_not_of(characters, place), text_.size());
    };
    const std::size_t name_end = place;
    skip(is_flag ? kSpaces : "\\\"' ");
    const char sign = at(place);
    // Two colons are in the name of a test or a function.
    const bool is_assigned = sign == '=' || (sign == ':' && at(place + 1) != ':');
    if (!is_assigned && (!is_flag || place == name_end)) return;
    if (is_assigned) ++place;
    if (sign == ':' || place > name_end + 1) skip(" ");

    if (name != 0 && (at(name - 1) == '?' || at(name - 1) == '&')) {
      hide(place, next_of("& \t\r\n", place));
    } else if (sign == ':' && is_quote(place)) {
      hide(place + 1, closing_quote(place));
    } else if (is_script_) {
      hide(place, sign == ':' ? next_of("\"'\n", place) : end_of_shell_word(place));
    } else {
      hide(place, text_.size());
    }
  }

  // The password of scheme://user:password@host, or the token of https://token@host.
  void mask_url_credentials() {
    constexpr std::string_view kMark = "://";
    for (std::size_t user = 0; (user = text_.find(kMark, user)) != std::string::npos;) {
      const bool is_web = std::string_view(text_.data(), user).ends_with("https");
      user += kMark.size();
      const std::size_t host = text_.rfind('@', next_of("/ \t\r\n", user));
      if (host == std::string::npos || host < user) continue;
      const std::size_t colon = text_.find(':', user);
      if (colon < host || is_web) hide(colon < host ? colon + 1 : user, host);
    }
  }

  std::string& text_;
  bool is_script_;
};

}  // namespace

std::vector<std::string> without_secrets(std::vector<std::string> command) {
  bool is_script = false;
  for (std::size_t index = 0; index < command.size(); ++index) {
    std::string& word = command[index];
    const bool secret_follows = Argument(word, is_script).mask();
    is_script = word.size() <= 4 && word.starts_with('-') && word.ends_with('c');
    if (secret_follows && index + 1 < command.size()) command[++index] = kMask;
  }
  return command;
}

}  // namespace memwatch::report
