#include "formats/text/text.h"

#include <cstdint>

#include "model/text.h"

namespace memwatch::report {

std::string labelled(std::string_view label, std::string_view text, std::size_t indent) {
  std::vector<std::string> words;
  // A sum breaks only before a plus sign.
  const std::size_t sum_start = text.find(" + ") == std::string_view::npos
                                    ? text.size()
                                    : text.rfind(": ", text.find(" + ")) + 1;
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = text.find(start >= sum_start ? " + " : " ", start);
    // A number stays with its unit.
    const bool is_number = start < sum_start && text[start] >= '0' && text[start] <= '9';
    if (is_number && end != std::string_view::npos) end = text.find(' ', end + 1);
    start += words.emplace_back(text.substr(start, end - start)).size() + 1;
  }
  return labelled_pieces(label, words, SIZE_MAX, indent);
}

std::string labelled_pieces(std::string_view label, const std::vector<std::string>& pieces,
                            std::size_t most_lines, std::size_t indent) {
  constexpr std::string_view kMore = " ...";
  const std::size_t room = kLineWidth - indent - (most_lines == SIZE_MAX ? 0 : kMore.size());
  std::string out = fmt::format("  {:<{}}", label, indent - 2);
  std::size_t used = 0;
  std::size_t lines = 1;
  for (const std::string& whole : pieces) {
    const std::string piece = shortened(whole, room);
    if (used != 0 && used + 1 + piece.size() > room) {
      if (lines++ == most_lines) return out.append(kMore) + '\n';
      out += '\n' + std::string(indent, ' ');
      used = 0;
    }
    const std::string_view gap = used == 0 ? "" : " ";
    out.append(gap).append(piece);
    used += gap.size() + piece.size();
  }
  return out + '\n';
}

std::string table_row(std::string_view columns, const std::string& name, std::string_view remark) {
  const std::size_t taken = columns.size() + 2 + (remark.empty() ? 0 : remark.size() + 2);
  return fmt::format("{}  {}{}{}\n", columns,
                     shortened(name, kLineWidth - std::min(taken, kLineWidth - 20)),
                     remark.empty() ? "" : "  ", remark);
}

}  // namespace memwatch::report
