// Naming a stack by the frames that a person cares about.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/site.h"

namespace memwatch::report {

// "load (train.cpp:20)", "deflateInit_ (libz.so.1)", "git+0x1a2b" or "train.py:20 step".
std::string frame_text(const Frame& frame);

// The indexes of the one to three frames that name the stack, innermost first. Stacks with the
// same name share a row.
std::vector<std::size_t> naming_frames(const Stack& stack);

// "train.py:20 step -> relu", "import torch", or the naming frames joined by " < ".
std::string call_site_name(const Stack& stack);
// That name, and then ever shorter ones, which lose its namespaces and the like.
std::vector<std::string> call_site_names(const Stack& stack);

// The indexes of the frames that a reader wants to see, innermost first.
std::vector<std::size_t> shown_frames(const Stack& stack);

// The stack as a reader wants it, innermost first: "a (a.c:1)", "< b (b.c:2)" and so on.
std::vector<std::string> stack_pieces(const Stack& stack);

// Whether two stacks allocate from the same function, whatever called it.
bool is_same_calling_code(const Stack& left, const Stack& right);

}  // namespace memwatch::report
