// dlsym, which is how the static runtime and most libraries reach the driver.
//
// glibc reads dlsym's return address to resolve RTLD_NEXT and RTLD_DEFAULT. So the export only asks
// where to go, and then jumps there with the stack as it found it, at every optimisation level.
#include <dlfcn.h>

#include "arch/frames.h"
#include "hooks/cuda/entry_points.h"
#include "hooks/cuda/holdings.h"
#include "hooks/cuda/lookup.h"
#include "hooks/cuda/torch.h"

namespace memwatch::hooks::cuda {
namespace {

using Dlsym = void* (*)(void* handle, const char* symbol) noexcept;

// Relaxed, as in Next: every thread finds the same address.
constinit std::atomic<Dlsym> next_dlsym{nullptr};

// Sanitizers and allocators call this before libc is ready, so it starts nothing.
Dlsym real_dlsym() {
  Dlsym next = next_dlsym.load(std::memory_order_relaxed);
  if (next != nullptr) return next;
  next = reinterpret_cast<Dlsym>(unwind::find_next("dlsym").address);
  next_dlsym.store(next, std::memory_order_relaxed);
  // Before glibc 2.34 it is in libdl, which may come and go.
  return next != nullptr
             ? next
             : reinterpret_cast<Dlsym>(unwind::find_in_library("libdl.so.2", "dlsym").address);
}

// Looks past memwatch's own export, so that a probe for CUDA fails as it would have, dlerror too.
void* find_past_memwatch(void* /*handle*/, const char* symbol) noexcept {
  return real_dlsym()(RTLD_NEXT, symbol);
}

// With a library's handle, the answer does not depend on the caller.
void* find_and_hook(void* handle, const char* symbol) noexcept {
  void* real = real_dlsym()(handle, symbol);
  if (real == nullptr) return nullptr;
  if (is_in_memwatch(real)) return find_past_memwatch(handle, symbol) == nullptr ? nullptr : real;
  return Holdings::of_process() == nullptr ? real : stand_in_for_symbol(symbol, real);
}

}  // namespace

extern "C" [[gnu::used]] Dlsym route_dlsym(void* handle, const char* symbol) {
  const bool may_be_ours = symbol != nullptr && ((symbol[0] == 'c' && symbol[1] == 'u') ||
                                                 (symbol[0] == '_' && symbol[1] == 'Z'));
  if (!may_be_ours || !(is_hooked_symbol(symbol) || torch::is_hooked_symbol(symbol))) {
    return real_dlsym();
  }
  const sys::ErrnoKept errno_kept;
  record::ensure_started();
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) return find_and_hook;
  return unwind::find_for_caller(symbol, nullptr) ? real_dlsym() : find_past_memwatch;
}

}  // namespace memwatch::hooks::cuda

MEMWATCH_DEFINE_TRAMPOLINE(dlsym, route_dlsym);
