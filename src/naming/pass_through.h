// Frames that only pass an allocation on, and that a reader wants to see past.
#pragma once

#include <string_view>

#include "model/frame.h"

namespace memwatch::report {

// The C and C++ runtimes, the loader, allocators and the CUDA runtime.
bool is_runtime_module(std::string_view module);

// Whether a module of a Python process holds nothing but the interpreter, its standard extensions
// or their way of calling C. A program that embeds the interpreter holds more.
bool is_python_runtime(std::string_view path);

// Whether a frame in such a program is the interpreter's.
bool is_interpreter_code(const Frame& frame);

// The PyTorch operator or autograd node that a native function is the entry to, as PyTorch's users
// know it: "relu", "AddmmBackward0". Empty for any other function.
std::string operation_of(std::string_view function);

// Sets the fields that follow from the others: passes_through, operation and origin.
void classify(Frame& frame);

}  // namespace memwatch::report
