// Steps aside for gcc's AddressSanitizer, which refuses to start behind any preload. Made to start,
// it would miss errors, since the hooks would stand between it and operator new.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "base/options.h"
#include "base/system.h"
#include "hooks/hook.h"
#include "unwind/loaded_objects.h"

// Points at argc. Weak, so that the library does not name the loader as a dependency.
extern "C" [[gnu::weak]] void* __libc_stack_end;

namespace memwatch::hooks {
namespace {

// Blanks the library's entries in place. False if there is none.
bool remove_own_preload(char** environment) {
  const std::string_view own = base_name(unwind::own_object()->l_name);
  bool removed = false;
  for (std::string_view rest = find_variable(environment, "LD_PRELOAD"); !rest.empty();) {
    const std::string_view entry(rest.data(), std::min(rest.find_first_of(": "), rest.size()));
    if (base_name(entry) == own) {
      std::memset(const_cast<char*>(entry.data()), ' ', entry.size());
      removed = true;
    }
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
  }
  return removed;
}

// Returns if the program cannot be started again without the library.
void restart_unwatched() {
  auto** arguments = static_cast<char**>(__libc_stack_end) + 1;
  char** environment = arguments + *static_cast<long*>(__libc_stack_end) + 1;
  std::array<char, PATH_MAX> program{};
  if (sys::call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program.data(), program.size() - 1) >
          0 &&
      remove_own_preload(environment)) {
    // Within a run, the summary lists the program as not watched.
    if (find_variable(environment, kRunVariable).empty()) {
      constexpr std::string_view kLine =
          "memwatch: not watching a program that is built with AddressSanitizer\n";
      sys::call(SYS_write, STDERR_FILENO, kLine.data(), kLine.size());
    }
    sys::call(SYS_execve, program.data(), arguments, environment);
  }
}

// Volatile, so that it cannot become a call: the program may have its own strlen, which is not
// relocated yet.
bool contains(const volatile char* text, const char* part) {
  for (; *text != '\0'; ++text) {
    std::size_t matched = 0;
    while (part[matched] != '\0' && text[matched] == part[matched]) ++matched;
    if (part[matched] == '\0') return true;
  }
  return false;
}

// The sanitizer knows its own runtime by the same two names.
bool precedes_sanitizer() {
  bool is_past_own = false;
  for (const link_map* object = unwind::first_object(); object != nullptr;
       object = object->l_next) {
    if (is_past_own &&
        (contains(object->l_name, "libasan.so") || contains(object->l_name, "libclang_rt.asan")))
      return true;
    is_past_own |= object->l_ld == _DYNAMIC;
  }
  return false;
}

using Function = void();

// The loader calls an indirect function's resolver as it relocates the library. Nothing later
// would do: the sanitizer starts before every constructor, and each hook that it offers may be the
// program's own. No code of the program has run, so starting again repeats nothing.
extern "C" [[gnu::used]] Function* resolve_step_aside() {
  if (precedes_sanitizer()) restart_unwatched();
  return [] {};
}

}  // namespace

[[gnu::ifunc("resolve_step_aside")]] void step_aside();

// The call only keeps the linker from dropping the function, and its resolver with it.
[[gnu::constructor]] static void keep_resolver() { step_aside(); }

// For a program that could not be started again, as without /proc or under /etc/ld.so.preload.
extern "C" MEMWATCH_EXPORT const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

}  // namespace memwatch::hooks
