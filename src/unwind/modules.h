// Code address -> module, without the loader's lock. Survives fork.
#pragma once

#include <link.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/arena.h"
#include "ledger/layout.h"

namespace memwatch::unwind {

using ledger::ModuleId;

// Followed by its path.
struct Module {
  std::uintptr_t bias;
  std::uintptr_t start;
  std::uintptr_t end;
  std::span<const ElfW(Phdr)> segments;
  std::uint64_t fingerprint;  // Equal for the same file at the same address.
  std::uint8_t build_id_size;
  std::array<std::uint8_t, 32> build_id;
  bool is_memwatch;
  std::size_t path_size;

  [[nodiscard]] bool contains(std::uintptr_t address) const {
    return address - start < end - start;
  }
  [[nodiscard]] bool has_code_at(std::uintptr_t address, std::size_t bytes) const;
  [[nodiscard]] std::string_view path() const {
    return {ledger::tail_of<const char>(*this), path_size};
  }
};

// A module gets an id when it is first met on a stack. The id is never given to another file, so
// frames keep their meaning after an unload.
class Modules {
 public:
  // kNoModule for code outside every loaded object. Uses several KiB of stack.
  ModuleId find(std::uintptr_t address);

  [[nodiscard]] const Module& get(ModuleId id) const {
    return *modules_[id].load(std::memory_order_acquire);
  }

  // Relaxed: the pointer is not followed, and code that is on a thread's stack cannot be unloaded.
  [[nodiscard]] bool is_loaded(ModuleId id) const {
    return objects_[id].load(std::memory_order_relaxed) != nullptr;
  }

  // Call before a block that the loader frees is released: an unload ends by freeing its link_map.
  // Unlike a dlclose hook, this also sees glibc's own unloads and those of a failed dlopen.
  // Returns true if a module went away.
  bool note_loader_free(const void* block);

  void after_fork() { list_readers_.store(0); }
  // `notify` is called each time a module goes without an id because all are taken.
  void on_full(void (*notify)()) { on_full_ = notify; }

 private:
  ModuleId add(std::uintptr_t address);
  ModuleId intern(const Module& module, std::string_view path);

  std::atomic<int> list_readers_;
  void (*on_full_)() = nullptr;
  Arena arena_;
  // Acquire loads pair with the exchange in intern, so a module is never seen half copied.
  std::array<std::atomic<const Module*>, ledger::kModuleLimit> modules_;
  std::array<std::atomic<const link_map*>, ledger::kModuleLimit> objects_;  // Null once unloaded.
};

}  // namespace memwatch::unwind
