// Frames that only pass an allocation on, and that a reader wants to see past.
#pragma once

#include <string_view>

#include "report/site.h"

namespace memwatch::report {

// The C and C++ runtimes, the loader, allocators and the CUDA runtime.
bool is_runtime_module(std::string_view module);

bool is_plumbing(const Frame& frame);

}  // namespace memwatch::report
