// Every form of operator new and delete.
//
// A form is served through malloc and free when that is what its next definition amounts to. That
// also covers a plugin whose C++ runtime is loaded locally, where there is no next definition.
// The library has no runtime to throw from, so after a failure it calls the real operator, which
// runs the new-handler and throws. Nothing is held across that call.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/heap_path.h"
#include "record/process.h"

namespace memwatch::hooks {
namespace {

using record::Call;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;
using unwind::Definition;

constexpr auto kForms = std::to_array<std::string_view>({
    "_Znwm",
    "_ZnwmRKSt9nothrow_t",
    "_ZnwmSt11align_val_t",
    "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_Znam",
    "_ZnamRKSt9nothrow_t",
    "_ZnamSt11align_val_t",
    "_ZnamSt11align_val_tRKSt9nothrow_t",
    "_ZdlPv",
    "_ZdlPvm",
    "_ZdlPvRKSt9nothrow_t",
    "_ZdlPvSt11align_val_t",
    "_ZdlPvmSt11align_val_t",
    "_ZdlPvSt11align_val_tRKSt9nothrow_t",
    "_ZdaPv",
    "_ZdaPvm",
    "_ZdaPvRKSt9nothrow_t",
    "_ZdaPvSt11align_val_t",
    "_ZdaPvmSt11align_val_t",
    "_ZdaPvSt11align_val_tRKSt9nothrow_t",
});

struct Form {
  // Implicit, and a compile error for a name that is not in the list.
  consteval Form(const char* symbol)  // NOLINT(google-explicit-constructor)
      : index(std::ranges::find(kForms, symbol) - kForms.begin()), name(kForms.at(index).data()) {}
  size_t index;
  const char* name;
};

// For each form: null until decided, then kThroughMalloc or the definition to forward to. Relaxed,
// since every thread decides the same, and a route publishes nothing.
constinit std::array<std::atomic<const void*>, kForms.size()> routes{};
constexpr const void* kThroughMalloc = &routes;

constexpr std::string_view kRuntimeOnly = "_ZSt15get_new_handlerv";

bool is_cxx_runtime(const link_map& object) {
  return static_cast<bool>(unwind::find_in(object, kRuntimeOnly));
}

bool is_allocator(const link_map& object) { return &object == unwind::find_next("malloc").object; }

// The runtime's forms call one another, so they must be left to reach a program's replacement.
bool program_replaces_a_form() {
  return std::ranges::any_of(kForms, [](std::string_view name) {
    const Definition next = unwind::find_next(name);
    return unwind::find_first(name).object != unwind::own_object() ||
           (next && !is_cxx_runtime(*next.object) && !is_allocator(*next.object));
  });
}

[[gnu::cold, gnu::noinline]] const void* decide_route(size_t index) {
  record::ensure_started();
  // An allocator that comes before the hooks owns `free`, and its blocks must stay its own.
  const bool replaced =
      record::inherited.allocator == ledger::Allocator::kUnseen || program_replaces_a_form();
  for (size_t form = 0; form < kForms.size(); ++form) {
    const Definition next = unwind::find_next(kForms[form]);
    const bool direct = !next || !replaced || is_allocator(*next.object);
    routes[form].store(direct ? kThroughMalloc : next.address, std::memory_order_relaxed);
  }
  return routes[index].load(std::memory_order_relaxed);
}

[[gnu::always_inline]] inline const void* route_of(Form form) {
  const void* route = routes[form.index].load(std::memory_order_relaxed);
  return route != nullptr ? route : decide_route(form.index);
}

template <class Result, class... Arguments>
Result call_at(const void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(const_cast<void*>(function))(arguments...);
}

template <class... Extra>
[[gnu::cold, gnu::noinline]] void* fail(Form form, Call call, size_t size, size_t alignment,
                                        Extra... extra) {
  const bool valid = alignment == 0 || std::has_single_bit(alignment);
  report_heap_failure(call, {size, 1, alignment}, valid ? ENOMEM : EINVAL);
  Definition real = unwind::find_next(form.name);
  if (!real) real = unwind::find_for_caller(form.name, call.caller());
  // An allocator's own operator would not come back to malloc, and so would pass the limit by.
  if (record::was_refused(Space::kHeap)) {
    const Definition runtime = unwind::find_next(kRuntimeOnly);
    if (runtime) real = unwind::find_in(*runtime.object, form.name);
  }
  if (!real) std::abort();  // Only a program with no C++ runtime at all gets here.
  void* block = call_at<void*>(real.address, size, extra...);
  if (block == nullptr) return nullptr;

  // A new-handler made room. The runtime's call of malloc was counted; jemalloc's was not.
  const record::Block counted = record::take_block(Space::kHeap, block);
  record::restore_block(Space::kHeap, block, counted);
  if (!counted) record::record_heap_block(call, block, size);
  return block;
}

template <class... Extra>
[[gnu::always_inline]] inline void* allocate(Form form, Call call, size_t size, size_t alignment,
                                             Extra... extra) {
  const void* route = route_of(form);
  if (route != kThroughMalloc) return call_at<void*>(route, size, extra...);

  void* block = nullptr;
  const size_t at_least_one = std::max<size_t>(size, 1);
  if (alignment == 0) {
    block = within_limit(size, next_malloc, at_least_one);
  } else {
    aligned_within_limit(&block, std::max(alignment, sizeof(void*)), at_least_one);
  }
  if (block == nullptr) [[unlikely]] {
    return fail(form, call, size, alignment, extra...);
  }
  record::record_heap_block(call, block, size);
  return block;
}

template <class... Extra>
[[gnu::always_inline]] inline void release(Form form, void* block, Extra... extra) {
  const void* route = route_of(form);
  if (route != kThroughMalloc) {
    call_at<void>(route, block, extra...);
  } else if (block != nullptr) {
    record::forget_heap_block(block);
    next_free(block);
  }
}

}  // namespace
}  // namespace memwatch::hooks

using memwatch::hooks::allocate;
using memwatch::hooks::release;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// The two families differ only in their names. `tag` is the mangling of the operator.
#define MEMWATCH_DEFINE_NEW(op, tag)                                                               \
  MEMWATCH_EXPORT void* op(size_t size) { return allocate(tag "m", MEMWATCH_CALL(#op), size, 0); } \
  MEMWATCH_EXPORT void* op(size_t size, const nothrow_t& nothrow) noexcept {                       \
    return allocate(tag "mRKSt9nothrow_t", MEMWATCH_CALL(#op), size, 0, &nothrow);                 \
  }                                                                                                \
  MEMWATCH_EXPORT void* op(size_t size, align_val_t alignment) {                                   \
    return allocate(tag "mSt11align_val_t", MEMWATCH_CALL(#op), size,                              \
                    static_cast<size_t>(alignment), alignment);                                    \
  }                                                                                                \
  MEMWATCH_EXPORT void* op(size_t size, align_val_t alignment,                                     \
                           const nothrow_t& nothrow) noexcept {                                    \
    return allocate(tag "mSt11align_val_tRKSt9nothrow_t", MEMWATCH_CALL(#op), size,                \
                    static_cast<size_t>(alignment), alignment, &nothrow);                          \
  }

#define MEMWATCH_DEFINE_DELETE(op, tag)                                                            \
  MEMWATCH_RELEASE void op(void* block) noexcept { release(tag "Pv", block); }                     \
  MEMWATCH_RELEASE void op(void* block, size_t size) noexcept { release(tag "Pvm", block, size); } \
  MEMWATCH_RELEASE void op(void* block, const nothrow_t& nothrow) noexcept {                       \
    release(tag "PvRKSt9nothrow_t", block, &nothrow);                                              \
  }                                                                                                \
  MEMWATCH_RELEASE void op(void* block, align_val_t alignment) noexcept {                          \
    release(tag "PvSt11align_val_t", block, alignment);                                            \
  }                                                                                                \
  MEMWATCH_RELEASE void op(void* block, size_t size, align_val_t alignment) noexcept {             \
    release(tag "PvmSt11align_val_t", block, size, alignment);                                     \
  }                                                                                                \
  MEMWATCH_RELEASE void op(void* block, align_val_t alignment,                                     \
                           const nothrow_t& nothrow) noexcept {                                    \
    release(tag "PvSt11align_val_tRKSt9nothrow_t", block, alignment, &nothrow);                    \
  }

MEMWATCH_DEFINE_NEW(operator new, "_Znw")
MEMWATCH_DEFINE_NEW(operator new[], "_Zna")
MEMWATCH_DEFINE_DELETE(operator delete, "_Zdl")
MEMWATCH_DEFINE_DELETE(operator delete[], "_Zda")
