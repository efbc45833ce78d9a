#include "builders/secrets.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "builders/masked_value.h"
#include "builders/word_shapes.h"

namespace memwatch::report {
namespace {

constexpr auto kNowhere = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr int kDeepestScript = 4;

bool is_one_of(char character, std::string_view set) { return set.find(character) != kNowhere; }
bool has_space(std::string_view text) { return text.find_first_of(kSpaces) != kNowhere; }

// The text starts with a quote. The result is its size if that is never closed.
std::size_t closing_quote(std::string_view text, bool has_escapes) {
  std::size_t place = 1;
  while (place < text.size() && text[place] != text[0])
    place += has_escapes && text[place] == '\\' ? 2 : 1;
  return std::min(place, text.size());
}

// A program in Python or the like keeps its names and signs. Its strings are data.
std::string masked_code(std::string_view code) {
  std::string shown;
  Trust trust = Trust::kDoubtful;
  while (!code.empty()) {
    std::size_t size = 1;
    if (is_one_of(code[0], "\"'`")) {
      const std::size_t end = closing_quote(code, true);
      const std::string_view text = code.substr(1, end - 1);
      shown += code[0] + masked_value(text, trust) + std::string(code.substr(end, 1));
      if (trust_after(text) == Trust::kNone) trust = Trust::kNone;
      size = std::min(end + 1, code.size());
    } else if (is_alphanumeric(code[0])) {
      size = std::ranges::find_if_not(code, is_alphanumeric) - code.begin();
      const std::string_view name = code.substr(0, size);
      const bool is_data = trust == Trust::kNone && !std::ranges::all_of(name, is_letter);
      shown += is_data || !is_plain(name) ? kMask : name;
      if (trust_after(name) == Trust::kNone) trust = Trust::kNone;
    } else {
      if (is_one_of(code[0], ";\n")) trust = Trust::kDoubtful;
      shown += code[0];
    }
    code.remove_prefix(size);
  }
  return shown;
}

struct ShellWord {
  std::string_view written;
  std::string unquoted;
};

ShellWord first_shell_word(std::string_view script) {
  ShellWord word;
  std::string_view rest = script;
  while (!rest.empty() && !is_one_of(rest[0], " \t\r\n;&|()<>`")) {
    std::size_t size = 1;
    if (is_one_of(rest[0], "\"'")) {
      size = closing_quote(rest, rest[0] == '"') + 1;
      word.unquoted += rest.substr(1, size - 2);
    } else if (rest[0] == '\\') {
      size = 2;
      if (!rest.starts_with("\\\n")) word.unquoted += rest.substr(1, 1);
    } else {
      word.unquoted += rest[0];
    }
    rest.remove_prefix(std::min(size, rest.size()));
  }
  word.written = script.substr(0, script.size() - rest.size());
  return word;
}

// Takes the words of one command in order, since each sets the trust in the next.
class Command {
 public:
  explicit Command(int depth) : depth_(depth) {}

  std::string mask(std::string_view word, bool is_quoted = false) {
    // As in "password = x".
    if (word.empty() || word == "=") return std::string(word);
    const std::optional<Trust> given = std::exchange(next_, std::nullopt);
    const bool may_be_script = std::exchange(script_follows_, false);
    // A secret may start with a dash.
    const bool is_guarded = given && *given < Trust::kUnknown;
    const bool is_flag = word.starts_with('-') && !is_number(word, word.size()) &&
                         (!is_guarded || is_surely_flag(word, *given));
    if (is_flag) return mask_flag(word);
    // What follows a script's file is the script's own.
    if (program_ == Program::kInterpreter && !may_be_script && !extension_of(word).empty()) {
      program_ = Program::kOther;
      awaits_program_ = false;
    }
    if (is_guarded) {
      if (takes_list_) next_ = given;
      return masked_value(word, *given);
    }
    if (may_be_script && program_ == Program::kInterpreter && !is_plain(word))
      return masked_code(word);
    const bool is_assignment = !assigned_name(word).empty();
    if (has_space(word) && (may_be_script || (!is_assignment && given != Trust::kUnknown)))
      return mask_script(word);
    if (is_assignment) return masked_value(word, Trust::kUnknown);
    return mask_bare(word, given, is_quoted);
  }

 private:
  static bool is_surely_flag(std::string_view word, Trust given) {
    const std::string_view name = word.substr(0, word.find('='));
    return (name.starts_with("--") || name.size() <= 2 || given != Trust::kNone) &&
           is_plain(name) && std::ranges::none_of(name, is_digit);
  }

  std::string mask_bare(std::string_view word, std::optional<Trust> given, bool is_quoted) {
    Trust trust = given.value_or(is_quoted && !awaits_program_ ? Trust::kUnknown : Trust::kOperand);
    const Program kind = kind_of_program(word);
    if (kind != Program::kOther || (program_ == Program::kTool && !given)) trust = Trust::kHarmless;
    if (awaits_program_ && !is_number(word, word.size())) {
      program_ = kind;
      // An interpreter may go on with -m pytest.
      awaits_program_ = kind == Program::kWrapper || kind == Program::kInterpreter;
    } else if (kind == Program::kInterpreter) {
      program_ = kind;
    } else if (word == "run") {
      // What follows is a name, and then the flags of another program.
      program_ = Program::kOther;
      next_ = Trust::kHarmless;
    } else if (word.find_first_of("/. \"") == kNowhere && trust_after(word) == Trust::kNone) {
      // As in "configure set secret_key x".
      next_ = Trust::kDoubtful;
      takes_list_ = false;
    }
    return masked_value(word, trust);
  }

  std::string mask_flag(std::string_view word) {
    takes_list_ = false;
    if (word == "--" && program_ == Program::kTool) program_ = Program::kOther;
    const std::size_t dashes = word.starts_with("--") ? 2 : 1;
    const std::string_view body = word.substr(dashes);
    const std::string_view name = body.substr(0, body.find('='));
    if (name.empty() && body.empty()) return std::string(word);

    Trust trust = trust_after(name);
    const bool is_of_tool = dashes == 1 && (program_ == Program::kTool || name.starts_with("XX:"));
    // A macro is named by the user, and not by the tool.
    const bool is_macro = name.size() > 1 && is_one_of(name[0], "DP");
    if (is_macro) {
      // CMake's type, as in :STRING, says nothing.
      const std::string_view untyped = name.substr(0, name.find(':'));
      trust = std::min(trust_after(untyped), trust_after(untyped.substr(1)));
      if (trust_after(name) == Trust::kNone) trust = Trust::kNone;
    }
    if (is_of_tool && !is_macro && trust != Trust::kNone) trust = Trust::kHarmless;
    if (name.size() == body.size()) {
      next_ = trust;
      takes_list_ =
          dashes == 2 && trust == Trust::kNone && name.ends_with('s') && !name.ends_with("ss");
      script_follows_ = name == "e" || name == "eval" || name == "command" ||
                        (dashes == 1 && name.size() <= 3 && name.ends_with('c') && !is_of_tool);
    }
    const std::string start(word.substr(0, dashes));
    if (dashes == 1 && name.size() > 1 && !is_short_name(name, is_of_tool))
      return start + name[0] + masked_value(body.substr(1), trust_in_attached(name, is_of_tool));
    const bool is_in_small_letters =
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_") == kNowhere;
    if (dashes == 2 && !is_in_small_letters && !is_plain(name)) return start + std::string(kMask);
    if (name.size() == body.size()) return std::string(word);
    return start + std::string(name) + '=' + masked_value(body.substr(name.size() + 1), trust);
  }

  static Trust trust_in_attached(std::string_view name, bool is_of_tool) {
    if (is_of_tool) return Trust::kUnknown;
    const bool may_be_login = trust_after(name.substr(0, 1)) == Trust::kDoubtful;
    return may_be_login ? Trust::kNone : Trust::kDoubtful;
  }

  // Whether all that follows one dash is flags, as in -avz, -Xmx4g or -Wl,-z,now, and not a letter
  // with its value attached, as in -pSECRET.
  static bool is_short_name(std::string_view name, bool is_of_tool) {
    if (is_of_tool) {
      std::string fields(name);
      std::ranges::replace_if(fields, [](char each) { return is_one_of(each, ",:"); }, '/');
      return masked_value(fields, Trust::kHarmless) == fields;
    }
    constexpr std::size_t kLongestCluster = 4;
    if (trust_after(name.substr(0, 1)) == Trust::kDoubtful) {
      return name == "port" || name == "path" ||
             (name.size() <= kLongestCluster && !is_one_of(name[0], "pP"));
    }
    const std::size_t letters = std::ranges::find_if(name, is_digit) - name.begin();
    return is_plain(name) &&
           (letters == name.size() || name.starts_with('D') ||
            (letters < kLongestCluster && is_number(name.substr(letters), kLongestCluster + 1)));
  }

  [[nodiscard]] std::string mask_script(std::string_view script) const {
    if (depth_ == kDeepestScript) return std::string(kMask);
    std::string shown;
    Command command(depth_ + 1);
    while (!script.empty()) {
      // A here-document is data, and only a shell can tell where it ends.
      if (script.starts_with("<<")) return shown.append("<<").append(kMask);
      const auto [written, unquoted] = first_shell_word(script);
      if (written.empty()) {
        if (is_one_of(script[0], ";&|\n")) command = Command(depth_ + 1);
        shown += script[0];
      } else if (std::string word = command.mask(unquoted, written != unquoted); word == unquoted) {
        shown += written;
      } else {
        shown += has_space(word) ? '\'' + word + '\'' : word;
      }
      script.remove_prefix(std::max<std::size_t>(written.size(), 1));
    }
    return shown;
  }

  int depth_;
  Program program_ = Program::kOther;
  bool awaits_program_ = true;
  std::optional<Trust> next_;
  bool takes_list_ = false;
  bool script_follows_ = false;
};

}  // namespace

std::vector<std::string> without_secrets(std::vector<std::string> command) {
  Command reader(0);
  for (std::string& word : command) {
    std::string masked = reader.mask(word);
    if (&word != command.data()) word = std::move(masked);
  }
  return command;
}

}  // namespace memwatch::report
