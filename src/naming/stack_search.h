// Finding frames in a stack, by index.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "model/frame.h"

namespace memwatch::report {

// The stack's size when there is none.
std::size_t find_from(const Stack& stack, std::size_t start, const auto& wanted) {
  while (start < stack.size() && !std::invoke(wanted, *stack[start])) ++start;
  return start;
}

std::optional<std::size_t> find_last_before(const Stack& stack, std::size_t end,
                                            const auto& wanted) {
  while (end-- > 0) {
    if (std::invoke(wanted, *stack[end])) return end;
  }
  return std::nullopt;
}

inline bool does_own_work(const Frame& frame) { return !frame.passes_through; }
inline bool has_own_line(const Frame& frame) { return does_own_work(frame) && frame.line != 0; }

// Operators call operators; the outermost is the one that the user asked for.
inline std::optional<std::size_t> find_operation(const Stack& stack, std::size_t end) {
  return find_last_before(stack, end, [](const Frame& frame) { return !frame.operation.empty(); });
}

}  // namespace memwatch::report
