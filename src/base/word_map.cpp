#include "base/word_map.h"

#include <span>

#include "base/assertion.h"
#include "base/system.h"

namespace memwatch {

WordMap::Slot& WordMap::Table::slot_for(std::uint64_t key, bool& claimed) const {
  for (std::size_t index = home_of(key);; index = after(index)) {
    std::uint64_t held = slots[index].key.load();
    claimed = held == 0 && slots[index].key.compare_exchange_strong(held, key);
    if (claimed || held == key) return slots[index];
  }
}

std::uint64_t WordMap::put(std::uint64_t key, std::uint64_t value, bool replaces) {
  MEMWATCH_ASSERT(key != 0 && value != 0 && value != kSealed);
  for (;;) {
    const Table table = current();
    // A table that cannot grow takes more, but keeps the empty slots that end a search.
    const std::size_t keys = keys_.fetch_add(1) + 1;
    const bool has_grown = keys > table.size() * 5 / 8 && grow(table);
    if (has_grown || keys > table.size() * 7 / 8) {
      keys_.fetch_sub(1);
      if (has_grown) continue;
      return find(key);
    }

    bool claimed = false;
    Slot& slot = table.slot_for(key, claimed);
    if (!claimed) keys_.fetch_sub(1);
    std::uint64_t held = 0;
    if (slot.value.compare_exchange_strong(held, value)) return value;
    if (held != kSealed) {
      if (replaces) slot.value.store(value);
      return held;
    }
    grow(table);
  }
}

// False when there is no bigger table to be had.
bool WordMap::grow(Table old) {
  Table bigger{nullptr, old.level + 1};
  if (bigger.level == kLevels) return false;
  bigger.slots = tables_[bigger.level].load();
  if (bigger.slots == nullptr) {
    const std::size_t bytes = bigger.size() * sizeof(Slot);
    auto* made = reinterpret_cast<Slot*>(sys::map_private(bytes));
    if (made == nullptr) return false;
    if (tables_[bigger.level].compare_exchange_strong(bigger.slots, made)) {
      bigger.slots = made;
    } else {
      sys::unmap(made, bytes);
    }
  }

  for (Slot& slot : std::span(old.slots, old.size())) {
    if (level_.load() != old.level) return true;
    std::uint64_t value = 0;
    if (slot.value.compare_exchange_strong(value, kSealed) || value == kSealed) continue;
    bool claimed = false;
    std::uint64_t none = 0;
    bigger.slot_for(slot.key.load(), claimed).value.compare_exchange_strong(none, value);
  }
  level_.compare_exchange_strong(old.level, bigger.level);
  return true;
}

}  // namespace memwatch
