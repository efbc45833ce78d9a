// Hooks for programs that reach CUDA through function pointers.
#pragma once

#include <climits>
#include <string_view>

namespace memwatch::hooks::cuda {

inline constexpr int kUnknownVersion = INT_MAX;

bool is_hooked_symbol(std::string_view symbol);
bool is_in_memwatch(const void* function);

// Each returns a hook that forwards to `real`, or `real` itself if there is none for it.
void* stand_in_for_symbol(std::string_view symbol, void* real);
void* stand_in_for_entry_point(std::string_view name, void* real, int version, bool per_thread);

}  // namespace memwatch::hooks::cuda
