// Libraries that load CUDA by hand, as cuew does, keep its functions in exported variables with the
// functions' own names. The loader binds their uses to memwatch's hooks instead, and the first
// assignment would fault. This binds them again, before any of the library's code has run.
#include <sys/mman.h>

#include <atomic>

#include "base/system.h"
#include "hooks/hook.h"
#include "unwind/loaded_objects.h"

namespace memwatch::hooks {
namespace {

// Set by a library with such a variable, which is initialised before those that depend on it.
constinit std::atomic<bool> any_shadowed{false};

// The other hooks have libc's names, which no library could give to a variable.
constexpr std::string_view kPrefix = "cu";

// The loader has usually made the slot read-only by now.
void overwrite(void** slot, void* value) {
  auto* page =
      reinterpret_cast<std::byte*>(slot) - reinterpret_cast<std::uintptr_t>(slot) % arch::kPageSize;
  const bool is_writable = sys::commit_page(page);
  if (!is_writable && sys::call(SYS_mprotect, page, arch::kPageSize, PROT_READ | PROT_WRITE) < 0)
    return;
  *slot = value;
  if (!is_writable) sys::call(SYS_mprotect, page, arch::kPageSize, PROT_READ);
}

void bind_again(std::string_view name, void** slot) {
  if (!name.starts_with(kPrefix) || *slot != unwind::find_in(*unwind::own_object(), name).address)
    return;
  const sys::ErrnoKept errno_kept;
  const unwind::Definition meant = unwind::find_for_caller(name, slot);
  if (meant.is_variable) overwrite(slot, meant.address);
}

}  // namespace

// A hook for gprof, which every object's _init calls before its constructors.
extern "C" MEMWATCH_EXPORT void __gmon_start__() {
  const void* caller = __builtin_return_address(0);
  const link_map* object = unwind::object_below(reinterpret_cast<std::uintptr_t>(caller));
  const link_map* own = unwind::own_object();
  if (object == nullptr || object == own) return;
  if (unwind::shadows_variable(*own, kPrefix, *object)) any_shadowed.store(true);
  if (any_shadowed.load()) unwind::for_each_address_use(*object, bind_again);
}

}  // namespace memwatch::hooks
