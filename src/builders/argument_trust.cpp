#include "builders/argument_trust.h"

#include <algorithm>
#include <string>
#include <unordered_set>

#include "base/text_buffer.h"
#include "base/units.h"
#include "builders/word_shapes.h"

namespace memwatch::report {
namespace {

class Words {
 public:
  explicit Words(std::string_view list) {
    while (!list.empty()) words_.insert(take_field(list, ' '));
  }
  [[nodiscard]] bool has(std::string_view word) const { return words_.contains(word); }
  [[nodiscard]] bool has_or_plural(std::string_view word) const {
    return has(word) || (word.ends_with('s') && has(word.substr(0, word.size() - 1)));
  }

 private:
  std::unordered_set<std::string_view> words_;
};

// A name that ends in one of these says what to work on or how, and not who asks.
bool is_harmless(std::string_view word) {
  static const Words harmless(
      "m o t algorithm arch backend bench bin branch build case cc cflags class color compiler "
      "config crate cxx cxxflags dataset deselect device dir directory dist dtype edition emit "
      "encoding engine example exclude feature file filter flag folder format generator grep host "
      "ignore image include input label lang ldflags level lib log method mode model module name "
      "optimizer output package path pattern platform plugin port precision prefix preset profile "
      "project regex reporter root run scheduler split stage std strategy suite tag target task "
      "tb test tokenizer type version");
  return harmless.has_or_plural(word);
}

// These catch the secrets that have the shape of a number, a path or a word. Others need no hint.
bool hints_at_secret(std::string_view word) {
  static const Words whole("pw pin otp totp sig pat psk sk jwt code");
  const auto parts = {"pass", "pwd",  "secret", "token",  "key",    "auth",   "cred",
                      "salt", "priv", "cookie", "bearer", "licens", "signat", "session"};
  return whole.has(word) ||
         (std::ranges::any_of(
              parts, [&](auto part) { return word.find(part) != std::string_view::npos; }) &&
          !is_harmless(word));
}

// Removes the next word of snake_case, kebab-case or camelCase, and returns it in small letters.
std::string take_word(std::string_view& name) {
  std::string word;
  for (char before = 0; !name.empty(); before = name[0], name.remove_prefix(1)) {
    if (!word.empty() && (!is_letter(name[0]) || (is_lower(before) && is_upper(name[0])))) break;
    if (is_letter(name[0])) word += lower_case(name[0]);
  }
  return word;
}

}  // namespace

Trust trust_after(std::string_view name) {
  // Those of mysql, sshpass, zip, curl, redis-cli and ldapsearch, among many.
  static const Words may_take_login("p P u U a w user login");
  // As in --key-file and --max-tokens.
  static const Words about_a_secret("file path dir len length size count limit tokens");
  if (may_take_login.has(name)) return Trust::kDoubtful;
  bool is_hinted = false;
  std::string last;
  for (std::string word; !(word = take_word(name)).empty(); last = std::move(word))
    is_hinted |= hints_at_secret(word);
  if (is_hinted) return about_a_secret.has(last) ? Trust::kDoubtful : Trust::kNone;
  return is_harmless(last) ? Trust::kHarmless : Trust::kUnknown;
}

Program kind_of_program(std::string_view path) {
  static const Words wrappers("env sudo exec time timeout nice nohup xargs ccache if then do");
  static const Words interpreters("python pypy node perl ruby");
  static const Words tools(
      "cc c++ gcc g++ clang clang++ nvcc cc1plus collect as ld ar rustc cargo go make cmake ctest "
      "ninja meson pytest mkdir bazel gradle gradlew mvn tox");
  // Also for x86_64-linux-gnu-gcc-12 and python3.11.
  std::string_view name = base_name(path);
  name = name.substr(0, name.find_last_not_of("0123456789.-") + 1);
  if (wrappers.has(name)) return Program::kWrapper;
  if (interpreters.has(name)) return Program::kInterpreter;
  if (const std::size_t system = name.rfind("-gnu-"); system != std::string_view::npos)
    name.remove_prefix(system + std::string_view("-gnu-").size());
  return tools.has(name) ? Program::kTool : Program::kOther;
}

}  // namespace memwatch::report
