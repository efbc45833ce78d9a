// Finds CUDA's functions in whichever copy of it the program has loaded. Never loads one.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/hash.h"
#include "capture/loaded_objects.h"
#include "capture/process.h"

namespace memwatch::hooks::cuda {

// Python loads the runtime locally, and two versions may be in one process, so the answer depends
// on the caller. It is cached for each calling address until a module is unloaded.
template <class Function>
class Lookup {
 public:
  constexpr explicit Lookup(const char* name) : name_(name) {}

  // Null when no loaded object defines it.
  Function* for_caller(const void* caller) {
    const std::uint64_t key =
        hash_step(reinterpret_cast<std::uintptr_t>(caller) * kHashMultiplier,
                  capture::lasting.last_epoch.load(std::memory_order_relaxed));
    Entry& entry = entries_[key >> (64 - kCacheBits)];
    std::uintptr_t address = entry.address.get();
    if (address == 0 || entry.seal.get() != hash_step(key, address)) {
      address = reinterpret_cast<std::uintptr_t>(search(caller));
      entry.address.set(address);
      entry.seal.set(hash_step(key, address));
    }
    return reinterpret_cast<Function*>(address);
  }

 private:
  static constexpr unsigned kCacheBits = 6;

  // The seal ties the address to its key, so a torn entry is a miss.
  struct Entry {
    ledger::Relaxed<std::uintptr_t> address;
    ledger::Relaxed<std::uint64_t> seal;
  };

  void* search(const void* caller) const {
    const sys::ErrnoKept errno_kept;
    capture::ensure_started();
    // Another preloaded tool stands in for every version, as memwatch does.
    const capture::Definition next = capture::find_next(name_);
    const capture::Definition found =
        next && !next.versioned ? next : capture::find_for_caller(name_, caller);
    // Only a module with an id moves the epoch when it is unloaded.
    if (found) capture::lasting.code.modules.find(reinterpret_cast<std::uintptr_t>(found.address));
    return found.address;
  }

  const char* name_;
  std::array<Entry, std::size_t{1} << kCacheBits> entries_{};
};

}  // namespace memwatch::hooks::cuda
