#include "run/environment.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <span>

#include "base/options.h"
#include "base/output_path.h"
#include "base/system.h"

namespace memwatch::run {
namespace {

// False when the list can stay as it is, or would be no better.
bool write_absolute_preload(std::string_view list, std::string_view library_path, TextWriter& out) {
  constexpr std::string_view kSeparators = ": ";
  const std::size_t place = list.find(library_path);
  if (place == std::string_view::npos || library_path.starts_with('/') ||
      library_path.find('/') == std::string_view::npos)
    return false;
  if (place != 0 && kSeparators.find(list[place - 1]) == std::string_view::npos) return false;
  out << "LD_PRELOAD=" << std::string_view(list.data(), place);
  const std::size_t folder_start = out.view().size();
  write_absolute_path("", out);
  if (out.view().find_first_of(kSeparators, folder_start) != std::string_view::npos) return false;
  list.remove_prefix(place);
  return !(out << list).truncated();
}

}  // namespace

// Not setenv: it allocates, and shells define their own.
void export_run(const char* run_variable, std::string_view library_path) {
  if (environ == nullptr) return;
  std::size_t count = 0;
  while (environ[count] != nullptr) ++count;
  const std::string_view list = find_variable(environ, "LD_PRELOAD");
  const std::size_t entry_bytes = (count + 2) * sizeof(char*);
  const std::size_t text_bytes = list.size() + PATH_MAX;
  std::byte* memory = sys::map_private(entry_bytes + text_bytes);
  if (memory == nullptr) return;

  auto** entries = reinterpret_cast<const char**>(memory);
  TextWriter preload({reinterpret_cast<char*>(memory + entry_bytes), text_bytes});
  const bool replaces_preload = write_absolute_preload(list, library_path, preload);
  const std::string_view stale_prefix(run_variable, kRunVariable.size() + 1);
  const char** next = entries;
  for (const std::string_view entry : std::span(environ, count)) {
    if (entry.starts_with(stale_prefix)) continue;
    *next++ = replaces_preload && entry.starts_with("LD_PRELOAD=") ? preload.c_str() : entry.data();
  }
  *next = run_variable;
  environ = const_cast<char**>(entries);
}

}  // namespace memwatch::run
