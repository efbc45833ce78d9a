#include "base/output_path.h"

#include <sys/utsname.h>

#include <array>
#include <climits>

#include "base/options.h"
#include "base/rank.h"
#include "base/system.h"

namespace memwatch {
namespace {

void write_current_directory(TextWriter& out) {
  std::array<char, PATH_MAX> directory{};
  if (sys::call(SYS_getcwd, directory.data(), directory.size()) > 0) {
    out << field_text(directory) << '/';
  }
}

void write_host_name(TextWriter& out) {
  utsname names{};
  sys::call(SYS_uname, &names);
  out << std::string_view(names.nodename);
}

}  // namespace

void expand_output_path(std::string_view pattern, int pid, const char* const* environment,
                        TextWriter& out, std::string_view rank) {
  const std::string_view home = find_variable(environment, "HOME");
  if (pattern.starts_with("~/") && !home.empty()) {
    out << home;
    pattern.remove_prefix(1);
  } else if (!pattern.starts_with('/')) {
    write_current_directory(out);
  }
  while (!pattern.empty()) {
    std::size_t consumed = 2;
    switch (pattern.size() > 1 && pattern[0] == '%' ? pattern[1] : '\0') {
      case 'p': out << pid; break;
      case 'h': write_host_name(out); break;
      case 'r': rank.empty() ? out << read_rank(environment).number : out << rank; break;
      case '%': out << '%'; break;
      default: out << pattern[0]; consumed = 1;
    }
    pattern.remove_prefix(consumed);
  }
}

void write_absolute_path(std::string_view path, TextWriter& out) {
  if (!path.starts_with('/')) write_current_directory(out);
  out << path;
}

}  // namespace memwatch
