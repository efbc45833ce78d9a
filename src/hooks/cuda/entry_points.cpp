// Turns hook_list.h into exports and stand-ins.
#include "hooks/cuda/entry_points.h"

#include <utility>

#include "hooks/cuda/driver.h"
#include "hooks/cuda/handlers.h"
#include "hooks/cuda/hook_list.h"
#include "hooks/cuda/lookup.h"
#include "hooks/hook.h"

// Only the type of cudaGetDriverEntryPoint is used.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace memwatch::hooks::cuda {
namespace {

enum When : std::uint8_t { kOutermost, kRefusable, kAlways };

struct Spec {
  const char* name;
  const char* symbol;
  Level level;
  int version;
  When when;

  [[nodiscard]] constexpr bool per_thread() const {
    return std::string_view(symbol).ends_with("_ptsz");
  }
};

// One symbol may stand for several functions, as with two runtimes in one process. Each gets a
// stand-in of its own, which finds it in a slot.
constexpr std::size_t kSlots = 4;
// A slot is filled before its stand-in is handed out, and is one word, so it is never torn.
using Slots = std::array<std::atomic<ledger::Frame>, kSlots>;

template <class Hook, class Pointer = typename Hook::Pointer>
struct Entry;

template <class Hook, class Returned, class... Arguments>
struct Entry<Hook, Returned (*)(Arguments...)> {
  using Pointer = typename Hook::Pointer;
  using Result = Returned;
  template <std::size_t Index>
  using Argument = std::tuple_element_t<Index, std::tuple<Arguments...>>;

  static constinit inline Lookup lookup;
  static constinit inline Slots slots{};

  [[gnu::noinline]] static Result run(record::Call call, Pointer real, Arguments... arguments) {
    constexpr Spec kSpec = Hook::kSpec;
    Holdings* holdings = Holdings::of_process();
    if (kSpec.when == kRefusable && ApiCall::is_being_refused())
      return static_cast<Result>(CUDA_ERROR_OUT_OF_MEMORY);
    if (holdings == nullptr || (kSpec.when != kAlways && ApiCall::in_progress())) {
      return real(arguments...);
    }
    const auto call_real = [&] { return real(arguments...); };
    ApiCall api_call(call, kSpec.level, kSpec.per_thread(), *holdings, call_real);
    Hook::handle(api_call, arguments...);
    return static_cast<Result>(api_call.result());
  }

  static Result exported(record::Call call, Arguments... arguments) {
    const auto real = lookup.find<Pointer>(Hook::kSpec.symbol, call.caller());
    if (real != nullptr) return run(call, real, arguments...);
    // A weak reference finds the export even where there is no CUDA.
    return static_cast<Result>(Hook::kSpec.level == Level::kDriver
                                   ? int{CUDA_ERROR_NO_DEVICE}
                                   : int{cudaErrorInsufficientDriver});
  }

  template <std::size_t Slot>
  static Result stand_in(Arguments... arguments) {
    const auto real = reinterpret_cast<Pointer>(slots[Slot].load().address());
    return run(MEMWATCH_CALL(Hook::kSpec.name), real, arguments...);
  }

  static void* stand_in_at(std::size_t slot) {
    constexpr std::array<Pointer, kSlots> kAll = {stand_in<0>, stand_in<1>, stand_in<2>,
                                                  stand_in<3>};
    return reinterpret_cast<void*>(kAll[slot]);
  }
};

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MEMWATCH_PARAMETERS_0(E)
#define MEMWATCH_PARAMETERS_1(E) E::Argument<0> a
#define MEMWATCH_PARAMETERS_2(E) MEMWATCH_PARAMETERS_1(E), E::Argument<1> b
#define MEMWATCH_PARAMETERS_3(E) MEMWATCH_PARAMETERS_2(E), E::Argument<2> c
#define MEMWATCH_PARAMETERS_4(E) MEMWATCH_PARAMETERS_3(E), E::Argument<3> d
#define MEMWATCH_PARAMETERS_5(E) MEMWATCH_PARAMETERS_4(E), E::Argument<4> e
#define MEMWATCH_ARGUMENTS_0
#define MEMWATCH_ARGUMENTS_1 , a
#define MEMWATCH_ARGUMENTS_2 , a, b
#define MEMWATCH_ARGUMENTS_3 , a, b, c
#define MEMWATCH_ARGUMENTS_4 , a, b, c, d
#define MEMWATCH_ARGUMENTS_5 , a, b, c, d, e

// The export gets its symbol from a label, since NVIDIA's headers rename many of these by macro.
#define MEMWATCH_DEFINE(Hook, Type, name, symbol, level, version, count, when, handler)            \
  namespace {                                                                                      \
  struct Hook {                                                                                    \
    using Pointer = Type;                                                                          \
    static constexpr Spec kSpec{name, symbol, level, version, when};                               \
    static void handle(ApiCall& call, auto... arguments) { handler(call, arguments...); }          \
  };                                                                                               \
  }                                                                                                \
  MEMWATCH_EXPORT Entry<Hook>::Result export_##Hook(MEMWATCH_PARAMETERS_##count(Entry<Hook>)) asm( \
      symbol);                                                                                     \
  Entry<Hook>::Result export_##Hook(MEMWATCH_PARAMETERS_##count(Entry<Hook>)) {                    \
    return Entry<Hook>::exported(MEMWATCH_CALL(name) MEMWATCH_ARGUMENTS_##count);                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define MEMWATCH_DEFINE_DRIVER(name, suffix, version, count, when, handler)           \
  MEMWATCH_DEFINE(name##suffix##_hook, PFN_##name##_v##version, #name, #name #suffix, \
                  Level::kDriver, version, count, when, handler)
#define MEMWATCH_DEFINE_RUNTIME(name, suffix, count, when, handler)                              \
  MEMWATCH_DEFINE(name##suffix##_hook, decltype(&::name), #name, #name #suffix, Level::kRuntime, \
                  0, count, when, handler)
MEMWATCH_CUDA_HOOKS(MEMWATCH_DEFINE_DRIVER, MEMWATCH_DEFINE_RUNTIME)

namespace {

struct HookInfo {
  Spec spec;
  Slots* slots;
  void* (*stand_in_at)(std::size_t slot);
};

#define MEMWATCH_INFO(name, suffix, ...)                                   \
  HookInfo{name##suffix##_hook::kSpec, &Entry<name##suffix##_hook>::slots, \
           Entry<name##suffix##_hook>::stand_in_at},
constexpr HookInfo kHooks[] = {MEMWATCH_CUDA_HOOKS(MEMWATCH_INFO, MEMWATCH_INFO)};

const HookInfo* hook_for(std::string_view symbol) {
  const HookInfo* hook =
      std::ranges::find(kHooks, symbol, [](const HookInfo& info) { return info.spec.symbol; });
  return hook == std::end(kHooks) ? nullptr : hook;
}

void* bind(const HookInfo* hook, void* real) {
  if (hook == nullptr || real == nullptr || is_in_memwatch(real)) return real;
  const sys::ErrnoKept errno_kept;
  const ledger::Frame wanted(module_at(real), reinterpret_cast<std::uintptr_t>(real));
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    ledger::Frame held = (*hook->slots)[slot].load();
    const bool is_free =
        held.address() == 0 || (held.module() != ledger::kNoModule &&
                                !record::inherited.code.modules.is_loaded(held.module()));
    if ((is_free && (*hook->slots)[slot].compare_exchange_strong(held, wanted)) || held == wanted) {
      return hook->stand_in_at(slot);
    }
  }
  return real;
}

}  // namespace

bool is_hooked_symbol(std::string_view symbol) { return hook_for(symbol) != nullptr; }

bool is_in_memwatch(const void* function) {
  // The library's code lies between its load address and its dynamic section.
  const link_map& own = *unwind::own_object();
  return id_of(function) >= own.l_addr && id_of(function) < id_of(own.l_ld);
}

void* stand_in_for_symbol(std::string_view symbol, void* real) {
  // An address outside all code is a variable, such as libraries that load CUDA by hand export.
  const sys::ErrnoKept errno_kept;
  return module_at(real) == ledger::kNoModule ? real : bind(hook_for(symbol), real);
}

void* stand_in_for_entry_point(std::string_view name, void* real, int version, bool per_thread) {
  const HookInfo* chosen = nullptr;
  for (const HookInfo& hook : kHooks) {
    const Spec& spec = hook.spec;
    if (spec.level != Level::kDriver || name != spec.name || spec.version > version) continue;
    // A version after these headers may have another ABI, so only a known function will do.
    if (version > CUDA_VERSION &&
        !driver::is_entry_point(real, spec.name, spec.version, spec.per_thread())) {
      continue;
    }
    if (chosen == nullptr || !spec.per_thread() || per_thread) chosen = &hook;
  }
  return bind(chosen, real);
}

}  // namespace memwatch::hooks::cuda
