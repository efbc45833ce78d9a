#include "run/environment.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <span>

#include "base/options.h"
#include "base/output_path.h"
#include "base/system.h"
#include "run/protocol.h"

namespace memwatch::run {
namespace {

constexpr std::string_view kKeptOut = "off";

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

std::size_t count_of(const char* const* entries) {
  std::size_t count = 0;
  while (entries[count] != nullptr) ++count;
  return count;
}

// The kernel's auxiliary vector follows the first environment. With its last entry, AT_NULL.
std::span<Elf64_auxv_t> auxiliary_vector(const char** first_environment) {
  auto* first =
      reinterpret_cast<Elf64_auxv_t*>(first_environment + count_of(first_environment) + 1);
  std::size_t count = 1;
  while (first[count - 1].a_type != AT_NULL) ++count;
  return {first, count};
}

// Adds an entry to the environment on the stack, which Go passes to its children. Without it they
// would have the preload and no run, and each would print a summary into its captured output.
// The room is that of the auxiliary vector's AT_FLAGS, which is 0 for every program that the kernel
// starts itself. libc still reads those two words as an entry, of a type that it passes over.
void append_in_place(const char** first_environment, const char* entry) {
  const std::span vector = auxiliary_vector(first_environment);
  const auto unused = std::ranges::find_if(vector, [](const Elf64_auxv_t& candidate) {
    return candidate.a_type == AT_FLAGS && candidate.a_un.a_val == 0;
  });
  if (unused == vector.end()) return;
  *unused = vector[0];
  const char** end = first_environment + count_of(first_environment);
  end[2] = nullptr;
  end[1] = end[0] = entry;
}

void replace_entries(std::span<const char*> entries, std::string_view name, const char* entry) {
  for (const char*& candidate : entries) {
    const std::string_view text = candidate;
    if (text.starts_with(name) && text.find('=') == name.size()) candidate = entry;
  }
}

}  // namespace

// Builds a new `environ` itself: setenv allocates, and shells define their own.
void export_run(const char* run_variable, std::string_view library_path,
                const char** first_environment) {
  if (environ == nullptr) return;
  const std::size_t count = count_of(environ);
  const std::span vector = auxiliary_vector(first_environment);
  const std::string_view list = find_variable(environ, "LD_PRELOAD");
  const std::size_t entry_bytes = (count + 2) * sizeof(char*) + vector.size_bytes();
  const std::size_t text_bytes = list.size() + PATH_MAX;
  std::byte* memory = sys::map_private(entry_bytes + text_bytes);
  if (memory == nullptr) return;

  auto** entries = reinterpret_cast<const char**>(memory);
  TextWriter preload({reinterpret_cast<char*>(memory + entry_bytes), text_bytes});
  const bool replaces_preload = write_absolute_preload(list, library_path, preload);
  const auto update = [&](const char** array) {
    const std::span existing(array, count_of(array));
    if (replaces_preload) replace_entries(existing, "LD_PRELOAD", preload.c_str());
    replace_entries(existing, kRunVariable, run_variable);
    return std::ranges::count(existing, run_variable) != 0;
  };

  const char** end = std::copy_n(environ, count, entries);
  if (!update(entries)) *end++ = run_variable;
  // Some programs look for the vector after `environ`.
  std::ranges::copy(vector, reinterpret_cast<Elf64_auxv_t*>(end + 1));
  environ = const_cast<char**>(entries);
  if (!update(first_environment)) append_in_place(first_environment, run_variable);
}

// The value is overwritten in place, since the program may have copied the pointer to it.
void keep_descendants_out() {
  const std::string_view value = find_variable(environ, kRunVariable);
  if (value.size() > kKeptOut.size())
    TextWriter({const_cast<char*>(value.data()), value.size()}) << kKeptOut;
}

void let_descendants_only_join() {
  const std::string_view value = find_variable(environ, kRunVariable);
  const std::size_t mark = std::min(value.find(':'), value.find(kOnlyJoin));
  if (mark != std::string_view::npos) const_cast<char&>(value[mark]) = kOnlyJoin;
}

bool is_kept_out() { return find_variable(environ, kRunVariable) == kKeptOut; }

}  // namespace memwatch::run
