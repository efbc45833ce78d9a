#include "formats/markdown_syntax.h"

#include <algorithm>

#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kLongestSpan = 200;
constexpr std::size_t kLongestLine = 400;

// Longer than any run of backticks in the text.
std::string fence_for(std::string_view text, std::size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

std::string one_line(std::string_view text, std::size_t width) {
  return shortened(printable(text), width);
}

}  // namespace

std::string code_span(std::string_view text) {
  const std::string line = one_line(text, kLongestSpan);
  const bool is_padded = line.empty() || line.starts_with('`') || line.ends_with('`');
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(line, 1), is_padded ? " " : "", line);
}

std::string code_cell(std::string_view text) {
  std::string cell;
  for (const char character : code_span(text)) {
    if (character == '|') cell += '\\';
    cell += character;
  }
  return cell;
}

std::string code_block(std::string_view text, std::size_t most_bytes) {
  std::string lines;
  while (!text.empty() && lines.size() < most_bytes) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines += one_line(line, kLongestLine) + '\n';
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return fmt::format("{0}text\n{1}{2}{0}\n\n", fence_for(lines, 3), lines,
                     text.empty() ? "" : "...\n");
}

}  // namespace memwatch::report
