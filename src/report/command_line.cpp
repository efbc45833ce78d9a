#include "report/command_line.h"

#include <algorithm>
#include <string_view>

#include "base/units.h"

namespace memwatch::report {
namespace {

constexpr std::string_view kMask = "***";

// By the name's ending, so that --max-tokens and --tokenizer stay readable.
bool names_a_secret(std::string_view name) {
  std::string letters;
  for (const char character : name) {
    if (character != '-' && character != '_') letters += lower_case(character);
  }
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"password", "passwd", "passphrase", "token", "secret",
                                              "apikey", "accesskey", "secretkey", "credentials"},
      [&](auto ending) { return letters.ends_with(ending); });
}

void mask_url_password(std::string& word) {
  const std::size_t scheme = word.find("://");
  if (scheme == std::string::npos) return;
  const std::size_t colon = word.find(':', scheme + 1);
  const std::size_t at = word.find_first_of("@/", scheme + 3);
  if (at != std::string::npos && word[at] == '@' && colon < at)
    word.replace(colon + 1, at - colon - 1, kMask);
}

void mask_url_query(std::string& word) {
  const std::size_t query = word.find('?', std::min(word.find("://"), word.size()));
  for (std::size_t start = query; start != std::string::npos; start = word.find('&', start + 1)) {
    const std::size_t end = std::min(word.find('&', start + 1), word.size());
    const std::size_t equals = word.find('=', start);
    if (equals < end && names_a_secret(std::string_view(word).substr(start, equals - start))) {
      word.replace(equals + 1, end - equals - 1, kMask);
    }
  }
}

// Returns whether the next word is a secret.
bool mask_word(std::string& word) {
  mask_url_password(word);
  mask_url_query(word);
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) {
    return word == "Bearer" || (word.starts_with('-') && names_a_secret(word));
  }
  if (equals < word.find('?') && names_a_secret(std::string_view(word).substr(0, equals)))
    word.replace(equals + 1, word.size(), kMask);
  return false;
}

// An argument may be a whole script, as after sh -c. Returns whether the next one is a secret.
bool mask_argument(std::string& argument) {
  if (argument.starts_with('-')) return mask_word(argument);
  bool secret_follows = false;
  for (std::size_t start = 0; start < argument.size();) {
    const std::size_t size =
        std::min(argument.find_first_of(" \n", start), argument.size()) - start;
    std::string word = argument.substr(start, size);
    if (secret_follows && size != 0) {
      word = kMask;
      secret_follows = false;
    } else if (size != 0) {
      secret_follows = mask_word(word);
    }
    argument.replace(start, size, word);
    start += word.size() + 1;
  }
  return secret_follows;
}

}  // namespace

std::vector<std::string> without_secrets(std::vector<std::string> command) {
  for (std::size_t index = 0; index < command.size(); ++index) {
    if (!mask_argument(command[index]) || index + 1 == command.size()) continue;
    command[++index] = kMask;
  }
  return command;
}

}  // namespace memwatch::report
