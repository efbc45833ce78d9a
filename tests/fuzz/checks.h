// What must hold of every output, whatever the input was. A broken rule ends the fuzzer.
#pragma once

#include <regex.h>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace memwatch::fuzz {

inline void require(bool holds, const char* rule, std::string_view output = {}) {
  if (holds) return;
  std::fprintf(stderr, "expected %s in:\n%.*s\n", rule, static_cast<int>(output.size()),
               output.data());
  std::abort();
}

// UTF-8 with no control character but the newline, and nothing that a CI runner would obey.
inline void require_plain_text(const std::string& text) {
  static const regex_t unsafe = [] {
    require(std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr, "a C.UTF-8 locale");
    regex_t compiled;
    regcomp(&compiled, "[\x01-\t\v-\x1f\x7f]|\u0085|\u009b|\u2028|^ *::|##(vso|teamcity)?\\[",
            REG_EXTENDED | REG_NEWLINE | REG_NOSUB);
    return compiled;
  }();
  require(text.find('\0') == std::string::npos, "no NUL", text);
  require(std::mbstowcs(nullptr, text.c_str(), 0) != SIZE_MAX, "UTF-8", text);
  require(regexec(&unsafe, text.c_str(), 0, nullptr, 0) == REG_NOMATCH, "plain text", text);
}

}  // namespace memwatch::fuzz
