// One value of a command line, with only its harmless parts.
#pragma once

#include <string>
#include <string_view>

#include "builders/argument_trust.h"

namespace memwatch::report {

inline constexpr std::string_view kMask = "***";

std::string masked_value(std::string_view text, Trust trust);

// The NAME of NAME=value; empty if the text does not start so.
std::string_view assigned_name(std::string_view text);

}  // namespace memwatch::report
