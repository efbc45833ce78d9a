#include "symbols/function_name.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace memwatch::report {
namespace {

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool is_name_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

// Past the bracket that the text starts with. Inside round ones, < and > may be operators.
void skip_brackets(std::string_view& text) {
  int angles = 0;
  int others = 0;
  do {
    switch (text[0]) {
      case '(':
      case '[': ++others; break;
      case ')':
      case ']': --others; break;
      case '<': angles += others == 0 ? 1 : 0; break;
      case '>': angles -= others == 0 ? 1 : 0; break;
      default: break;
    }
    text.remove_prefix(1);
  } while (!text.empty() && (angles > 0 || others > 0));
}

// What follows the word "operator": symbols, or words as in "operator new[]".
std::string_view take_operator(std::string_view& text) {
  std::size_t size = 2;
  if (text.starts_with(' ')) {
    size = text.find_first_of("(<");
  } else if (!text.starts_with("()") && !text.starts_with("[]")) {
    size = text.find_first_not_of("+-*/%^&|~!=<>,");
  }
  const std::string_view name = text.substr(0, size);
  text.remove_prefix(name.size());
  if (text.starts_with(" <")) text.remove_prefix(1);
  return name;
}

std::string simplify(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    if (consume(text, "(anonymous namespace)::")) continue;
    const auto* word_end =
        std::find_if_not(text.begin() + (text[0] == ' ' ? 1 : 0), text.end(), is_name_character);
    const std::string_view word(text.begin(), word_end);
    if (std::string_view("(<[").find(text[0]) != std::string_view::npos) {
      skip_brackets(text);
    } else if (word == " const" || word == " volatile") {
      text.remove_prefix(word.size());
    } else if (consume(text, " &&") || consume(text, " &")) {
      continue;
    } else if (consume(text, " ")) {
      name.clear();  // That was the return type.
    } else {
      const std::size_t size = std::max<std::size_t>(word.size(), 1);
      name += text.substr(0, size);
      text.remove_prefix(size);
      if (word == "operator") name += take_operator(text);
    }
  }
  return name;
}

}  // namespace

std::string function_name(const char* symbol) {
  std::string name = symbol;
  for (const std::string_view suffix :
       {"@", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias"}) {
    name.resize(std::min(name.find(suffix), name.size()));
  }
  if (!name.starts_with("_Z")) {
    // Debug information names a C++ template that has no linkage by its source form.
    return name.ends_with('>') ? simplify(name) : name;
  }
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled == nullptr ? name : simplify(demangled.get());
}

}  // namespace memwatch::report
