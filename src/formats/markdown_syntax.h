// Text from outside, written so that Markdown shows it as it is.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace memwatch::report {

// A code span, in which GitHub makes no links, mentions, emoji or formulas. A long text is
// shortened.
std::string code_span(std::string_view text);

// As code_span, for a table's cell.
std::string code_cell(std::string_view text);

// A fenced block and an empty line. Whole lines are dropped to keep the block near `most_bytes`.
std::string code_block(std::string_view text, std::size_t most_bytes);

}  // namespace memwatch::report
