// Lines of at most 100 columns.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace memwatch::report {

inline constexpr std::size_t kLineWidth = 100;
inline constexpr std::size_t kIndent = 10;
inline constexpr std::size_t kSummaryIndent = 12;

// "  label   text", with the text broken at spaces and continued under itself.
std::string labelled(std::string_view label, std::string_view text, std::size_t indent = kIndent);

inline std::string summary_line(std::string_view label, std::string_view text) {
  return labelled(label, text, kSummaryIndent);
}

// As labelled, but broken only between pieces. Pieces that need more than `most_lines` become
// "...".
std::string labelled_pieces(std::string_view label, const std::vector<std::string>& pieces,
                            std::size_t most_lines, std::size_t indent = kIndent);

// The columns, then the name and the remark in what room is left.
std::string table_row(std::string_view columns, const std::string& name,
                      std::string_view remark = {});

}  // namespace memwatch::report
