#pragma once

#include <string>
#include <string_view>

namespace memwatch::report {

// The PyTorch operator or autograd node that a native function is the entry to, as PyTorch's users
// know it: "relu", "AddmmBackward0". Empty for any other function.
std::string operation_of(std::string_view function);

}  // namespace memwatch::report
