// Frames that only pass an allocation on, and that a reader wants to see past.
#pragma once

#include <string_view>

#include "model/frame.h"
#include "snapshot/catalog.h"

namespace memwatch::report {

// The C and C++ runtimes, the loader, allocators and the CUDA runtime.
bool is_runtime_module(std::string_view module);

// Whether a module of a Python process holds nothing but the interpreter, its standard extensions
// or their way of calling C. A program that embeds the interpreter holds more.
bool is_python_runtime(const ModuleFile& module);

// Whether a frame in such a program is the interpreter's.
bool is_interpreter_code(const Frame& frame);

bool is_pass_through(const Frame& frame);

// Sets the fields that follow from the others: plumbing, operation and origin.
void classify(Frame& frame);

}  // namespace memwatch::report
