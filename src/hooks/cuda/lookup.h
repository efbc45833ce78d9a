// Finds CUDA's functions in whichever copy of it the program has loaded. Never loads one.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/hash.h"
#include "record/process.h"
#include "unwind/loaded_objects.h"

namespace memwatch::hooks::cuda {

// Only a module with an id moves the epoch when it is unloaded.
inline ledger::ModuleId module_at(const void* address) {
  if (record::inherited.switched_off) return ledger::kNoModule;
  return record::inherited.code.modules.find(reinterpret_cast<std::uintptr_t>(address));
}

// An address that was looked up, which is good until a module is unloaded. The checksum ties it to
// its key, so a torn entry is a miss, and relaxed accesses are enough.
class CachedAddress {
 public:
  // search() gives a Definition. Absence is remembered only if it names the object that lacks it.
  void* get(std::uint64_t key, const auto& search) {
    const std::uint64_t dated_key =
        hash_step(key + 1, record::inherited.last_epoch.load(std::memory_order_relaxed) + 1);
    const std::uintptr_t known = address_.get();
    if (checksum_.get() == hash_step(dated_key, known)) return reinterpret_cast<void*>(known);

    const sys::ErrnoKept errno_kept;
    record::ensure_started();
    const unwind::Definition found = search();
    if (found.object == nullptr) return nullptr;
    module_at(found ? found.address : found.object->l_ld);
    address_.set(reinterpret_cast<std::uintptr_t>(found.address));
    checksum_.set(hash_step(dated_key, reinterpret_cast<std::uintptr_t>(found.address)));
    return found.address;
  }

 private:
  ledger::Relaxed<std::uintptr_t> address_{};
  ledger::Relaxed<std::uint64_t> checksum_{};
};

// What a call of `name` would reach without memwatch. Python loads the runtime locally, and two
// versions may be in one process, so the answer depends on the caller.
class Lookup {
 public:
  // Null when no loaded object defines it.
  template <class Pointer>
  Pointer find(const char* name, const void* caller) {
    return reinterpret_cast<Pointer>(address_of(name, caller));
  }

 private:
  static constexpr unsigned kCacheBits = 4;

  [[gnu::noinline]] void* address_of(const char* name, const void* caller) {
    const std::uint64_t key = reinterpret_cast<std::uintptr_t>(caller) * kHashMultiplier;
    return entries_[key >> (64 - kCacheBits)].get(key, [&] {
      // Another preloaded tool stands in for every version, as memwatch does.
      const unwind::Definition next = unwind::find_next(name);
      return next && !next.versioned ? next : unwind::find_for_caller(name, caller);
    });
  }

  std::array<CachedAddress, std::size_t{1} << kCacheBits> entries_{};
};

}  // namespace memwatch::hooks::cuda
