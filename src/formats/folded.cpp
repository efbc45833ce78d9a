#include <algorithm>
#include <ranges>

#include "findings/stacks.h"
#include "formats/formats.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

// The format has no escapes, so a semicolon becomes a colon.
std::string folded_name(std::string name) {
  std::ranges::replace(name, ';', ':');
  return name;
}

// Readers take a second number at the end of a line for the count of a differential profile.
bool ends_in_a_number(std::string_view name) {
  return name.substr(name.rfind(' ') + 1).find_first_not_of("0123456789.") ==
         std::string_view::npos;
}

}  // namespace

std::string folded_text(const Report& report) {
  std::unordered_map<const Frame*, std::string> names;
  std::unordered_map<std::string, std::uint64_t> bytes_of;
  const std::vector<std::string> labels = process_labels(report);
  for (std::size_t index = 0; index < labels.size(); ++index) {
    const std::string process = folded_name(labels[index]);
    for (const Site& site : report.processes[index].sites) {
      if (site.figures.bytes_at_peak == 0) continue;
      std::string line = to_text(site.space) + ';' + process;
      const std::vector<const Frame*> frames = frames_of(site, Frames::kNoPassThrough);
      for (const Frame* frame : frames | std::views::reverse) {
        const auto [name, is_new] = names.try_emplace(frame);
        if (is_new) name->second = folded_name(frame_name(*frame));
        line.append(1, ';').append(name->second);
      }
      if (ends_in_a_number(line)) line += '_';
      bytes_of[std::move(line)] += site.figures.bytes_at_peak;
    }
  }
  std::vector<std::pair<std::string_view, std::uint64_t>> lines(bytes_of.begin(), bytes_of.end());
  std::ranges::sort(lines);
  std::string text;
  for (const auto& [stack, bytes] : lines) text.append(stack).append(fmt::format(" {}\n", bytes));
  return text;
}

}  // namespace memwatch::report
