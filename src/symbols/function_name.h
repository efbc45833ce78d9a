#pragma once

#include <string>

namespace memwatch::report {

// A symbol as a person would say it: demangled and qualified, without return type, template
// arguments, parameters or the compiler's suffixes.
std::string function_name(const char* symbol);

}  // namespace memwatch::report
