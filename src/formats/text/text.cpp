#include "formats/text/text.h"

#include <algorithm>

#include "model/text.h"

namespace memwatch::report {
namespace {

// Where a sentence may be broken.
List words_of(std::string_view text) {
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
  return {words};
}

// "  label   items", continued under the first item. Those past the list's lines become "...".
std::string list_text(std::string_view label, const List& list, std::size_t indent) {
  constexpr std::string_view kMore = " ...";
  const std::size_t room = kLineWidth - indent - (list.most_lines == SIZE_MAX ? 0 : kMore.size());
  std::string out = fmt::format("  {:<{}}", label, indent - 2);
  std::size_t used = 0;
  std::size_t lines = 1;
  for (const std::string& whole : list.items) {
    const std::string piece = shortened(whole, room);
    if (used != 0 && used + 1 + piece.size() > room) {
      if (lines++ == list.most_lines) return out.append(kMore) + '\n';
      out += '\n' + std::string(indent, ' ');
      used = 0;
    }
    const std::string_view gap = used == 0 ? "" : " ";
    out.append(gap).append(piece);
    used += gap.size() + piece.size();
  }
  return out + '\n';
}

std::string row_text(std::string_view label, const Row& row,
                     const std::vector<std::size_t>& widths) {
  std::string line = label.empty() ? "" : fmt::format("  {}", label);
  for (std::size_t index = 0; index < row.cells.size(); ++index) {
    const std::size_t room = excess(widths[index], index == 0 ? line.size() : 0);
    line += fmt::format("{:>{}}", (line.empty() ? "" : " ") + row.cells[index], room);
  }
  if (row.names.empty()) return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';

  constexpr std::size_t kLeastNameWidth = 20;
  const std::string remark = row.remark.empty() ? "" : "  " + row.remark;
  const std::size_t room = excess(kLineWidth, line.size() + 2 + remark.size());
  const auto name = std::find_if(row.names.begin(), row.names.end() - 1,
                                 [&](const std::string& form) { return form.size() <= room; });
  return fmt::format("{}  {}{}\n", line, shortened(*name, std::max(room, kLeastNameWidth)), remark);
}

std::string part_text(const Finding& finding, const Part& part) {
  if (const auto* verbatim = std::get_if<Verbatim>(&part.content)) return verbatim->lines;
  if (const auto* list = std::get_if<List>(&part.content))
    return list_text(part.label, *list, finding.label_width);
  if (const auto* table = std::get_if<Table>(&part.content)) {
    std::string text =
        (table->stands_apart ? "\n" : "") + row_text(part.label, table->heading, table->widths);
    for (const Row& row : table->rows) text += row_text(row.label, row, table->widths);
    return text;
  }
  std::string sentence = std::get<std::string>(part.content);
  if (finding.verdict && part.label == Finding::kCause)
    sentence = fmt::format("[{}] {}", name_of(*finding.verdict), sentence);
  return list_text(part.label, words_of(sentence), finding.label_width);
}

}  // namespace

std::string text_of(const Finding& finding) {
  std::string text =
      finding.headline.empty() ? "" : fmt::format("{}{}\n", kPrefix, finding.headline);
  for (const Part& part : finding.parts) text += part_text(finding, part);
  return text;
}

std::string summary_text(const Report& report, const Options& options) {
  constexpr std::size_t kMostLines = 30;
  constexpr std::size_t kFewestRows = 4;
  const std::string totals = text_of(summary_totals(report, options));
  const auto with_sites = [&](std::size_t most_rows) {
    return totals + text_of(summary_sites(report, most_rows, options.min_bytes));
  };
  std::string text = with_sites(options.top);
  // Unless the user has said how many sites to list, the tables shrink to keep the whole short.
  const std::size_t surplus = excess(std::ranges::count(text, '\n'), kMostLines);
  if (options.top_is_set || surplus == 0) return text;
  return with_sites(std::max(kFewestRows, excess(options.top, surplus)));
}

std::string whole_text(const Report& report, const Options& options) {
  std::string text;
  for (const Finding& finding : event_findings(report, options)) text += text_of(finding);
  text += summary_text(report, options);
  return report.gate ? text + text_of(gate_finding(*report.gate, options)) : text;
}

}  // namespace memwatch::report
