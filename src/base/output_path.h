// The placeholders in the paths of output files.
#pragma once

#include <string_view>

#include "base/text_buffer.h"

namespace memwatch {

// Expands %p, %h, %r, %% and a leading ~/, and makes the path absolute from the current directory.
// `rank`, if given, takes the place of this process's.
void expand_output_path(std::string_view pattern, int pid, const char* const* environment,
                        TextWriter& out, std::string_view rank = {});

// Puts the current directory in front of a relative path.
void write_absolute_path(std::string_view path, TextWriter& out);

}  // namespace memwatch
