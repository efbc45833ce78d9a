// Return address -> unwind rule. A missing rule, or one of an unloaded module, is derived again.
#pragma once

#include <bit>
#include <cstdint>

#include "base/word_map.h"
#include "unwind/unwind_rule.h"

namespace memwatch::unwind {

class RuleCache {
 public:
  // A rule of kind kNone when there is none.
  [[nodiscard, gnu::always_inline]] UnwindRule find(std::uintptr_t address) const {
    return std::bit_cast<UnwindRule>(rules_.find(address));
  }

  void insert(std::uintptr_t address, UnwindRule rule) {
    rules_.assign(address, std::bit_cast<std::uint64_t>(rule));
  }

 private:
  WordMap rules_;
};

}  // namespace memwatch::unwind
