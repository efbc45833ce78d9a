#include "hooks/child_environment.h"

#include <alloca.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/options.h"
#include "base/sandbox.h"
#include "base/system.h"
#include "run/membership.h"
#include "run/protocol.h"
#include "unwind/loaded_objects.h"

namespace memwatch::hooks {
namespace {

constexpr std::string_view kPreload = "LD_PRELOAD=";

constinit run::Membership::Variable run_variable{};

// The kernel answers a bad pointer with EFAULT, so the hook must not fault on it. Strings lie
// together, so most need no call.
class PointerCheck {
 public:
  bool passes(const void* pointer) {
    const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(pointer) / arch::kPageSize;
    // A filter may forbid the check itself.
    if (page != last_page_ && !sys::is_readable(page * arch::kPageSize) &&
        sys::is_readable(reinterpret_cast<std::uintptr_t>(this)))
      return false;
    last_page_ = page;
    return true;
  }

 private:
  std::uintptr_t last_page_ = UINTPTR_MAX;
};

void for_each_library(std::string_view preload, const auto& visit) {
  for (preload.remove_prefix(kPreload.size()); !preload.empty();) {
    const std::size_t size = std::min(preload.find_first_of(": "), preload.size());
    if (size != 0) visit(std::string_view(preload.data(), size));
    preload.remove_prefix(std::min(size + 1, preload.size()));
  }
}

bool is_own(std::string_view library) {
  return base_name(library) == base_name(unwind::own_object()->l_name);
}

// As after chroot, or a change to a user who may not read it. The check is made as the real user,
// with none of the capabilities that exec is about to drop.
bool is_out_of_reach(std::string_view library) {
  // The loader searches for a bare name and expands $LIB, and may well find what it found here.
  if (library.find('/') == std::string_view::npos || library.find('$') != std::string_view::npos)
    library = unwind::own_object()->l_name;
  if (library.size() >= PATH_MAX) return false;
  TextWriter path({static_cast<char*>(alloca(library.size() + 1)), library.size() + 1});
  const long result = sys::call(SYS_faccessat, AT_FDCWD, (path << library).c_str(), R_OK);
  return result == -ENOENT || result == -ENOTDIR || result == -EACCES;
}

// By a filter that the child would inherit. Its variable may tell it to start no watcher.
bool would_be_killed(Words environment) {
  const bool only_joins =
      find_variable(environment, kRunVariable).find(run::kOnlyJoin) != std::string_view::npos;
  return sys::would_kill_for(sys::kMemberCalls) ||
         (!only_joins && sys::would_kill_for(sys::kWatcherControlCalls));
}

}  // namespace

void remember_run_variable() {
  const std::string_view value = find_variable(environ, kRunVariable);
  if (!value.empty()) TextWriter(run_variable) << kRunVariable << '=' << value;
}

ChildEnvironment::ChildEnvironment(const run::Program& program, Words given) : given_(given) {
  PointerCheck strings;
  if (given == nullptr || !PointerCheck().passes(given)) return;
  bool has_options = false;
  for (; given[count_] != nullptr; ++count_) {
    if (!strings.passes(given[count_])) return;
    const std::string_view entry = given[count_];
    if (entry.starts_with(kPreload)) preload_ = entry.data();  // The loader takes the last.
    has_options |= entry.starts_with("MEMWATCH_");
  }
  if (preload_ == nullptr) return;
  bool has_library = false;
  for_each_library(preload_, [&](std::string_view library) {
    if (!is_own(library)) return;
    has_library = true;
    drops_library_ |=
        program.rejects_library() || is_out_of_reach(library) || would_be_killed(given);
  });
  // A list of variables to pass on has left the run out, and the child would print a summary into
  // its own output. One that is given options is meant to have a run of its own.
  adds_run_ = has_library && !drops_library_ && !has_options && run_variable[0] != '\0';
}

std::size_t ChildEnvironment::bytes() const {
  if (!drops_library_ && !adds_run_) return 0;
  return (count_ + 2) * sizeof(char*) + std::string_view(preload_).size() + 1;
}

Words ChildEnvironment::write(void* memory) const {
  auto** entries = static_cast<char**>(memory);
  if (adds_run_) {
    char** end = std::copy_n(given_, count_, entries);
    end[0] = run_variable.data();
    end[1] = nullptr;
    return entries;
  }
  auto* text = reinterpret_cast<char*>(entries + count_ + 2);
  TextWriter others({text, std::string_view(preload_).size() + 1});
  for_each_library(preload_, [&](std::string_view library) {
    if (!is_own(library)) others << (others.view().empty() ? kPreload : ":") << library;
  });
  char** end = std::copy_if(given_, given_ + count_, entries,
                            [](std::string_view entry) { return !entry.starts_with(kPreload); });
  if (!others.view().empty()) *end++ = text;
  *end = nullptr;
  return entries;
}

}  // namespace memwatch::hooks
