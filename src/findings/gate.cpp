#include <algorithm>
#include <ranges>

#include "findings/cells.h"
#include "findings/findings.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kCulpritsShown = 5;

std::string subject_of(const GateCheck& check) {
  switch (check.measure) {
    case GateCheck::kRss: return "peak RSS";
    case GateCheck::kLive: return "heap live at exit";
    case GateCheck::kAllocations: return "allocations";
    default: return to_text(check.space) + " peak";
  }
}

std::string amount_text(const GateCheck& check, std::uint64_t amount) {
  return check.measure == GateCheck::kAllocations ? count_text(amount) : size_text(amount);
}

std::string check_text(const GateCheck& check) {
  std::string text = fmt::format("{} {}", subject_of(check), amount_text(check, check.value));
  const std::string allowed = amount_text(check, check.allowed);
  if (check.baseline) {
    const std::string share = relative_change_text(*check.baseline, check.value);
    text += fmt::format("; the baseline has {}{} and allows {}", size_text(*check.baseline),
                        share.empty() ? "" : " (now " + share + ")", allowed);
  } else if (check.passed()) {
    text += " is within the budget of " + allowed;
  } else {
    text += fmt::format(" is {} over the budget of {}",
                        amount_text(check, check.value - check.allowed), allowed);
  }
  return text;
}

Table culprit_table(const GateCheck& check, const Options& options) {
  const char* title = check.measure == GateCheck::kLive          ? "live at exit"
                      : check.measure == GateCheck::kAllocations ? "allocations"
                                                                 : "at peak";
  Table table = check.baseline ? Table{{21, 11, 11}, {{"growth", "baseline", title}, {"call site"}}}
                               : Table{{23}, {{title}, {"call site"}}};
  for (const Culprit& site :
       check.sites | std::views::take(options.top_is_set ? options.top : kCulpritsShown)) {
    const std::uint64_t before = site.baseline.value_or(0);
    std::vector<std::string> cells;
    if (check.baseline) cells = {change_text(before, site.value), size_text(before)};
    cells.push_back(amount_text(check, site.value));
    table.rows.push_back({cells, call_site_names(site.frames),
                          site.space == check.space ? "" : bracketed({to_text(site.space)})});
  }
  return table;
}

std::string headline(const Gate& gate) {
  if (gate.passed()) return "gate passed";
  const auto is_failed = [](const GateCheck& check) { return !check.passed(); };
  const auto first = std::ranges::find_if(gate.checks, is_failed);
  std::string text = "it could not be checked";
  if (first != gate.checks.end()) {
    text = subject_of(*first) + (first->baseline ? " grew against the baseline" : " over budget");
    if (const auto more = std::count_if(first + 1, gate.checks.end(), is_failed); more != 0)
      text += fmt::format(", and {} more", more);
  }
  if (gate.exit_code) text += fmt::format("; exit status {}", *gate.exit_code);
  return "gate failed: " + text;
}

}  // namespace

Finding gate_finding(const Gate& gate, const Options& options) {
  Finding finding{headline(gate), kWideLabelWidth,
                  gate.passed() ? Finding::kGood : Finding::kFault};
  for (const std::string& reason : gate.unchecked) finding.add("unchecked", printable(reason));
  for (const GateCheck& check : gate.checks) {
    if (check.passed()) continue;
    finding.add("failed", check_text(check));
    finding.add("", culprit_table(check, options));
  }
  // Beside something that could not be checked, "passed" would say too much.
  for (const GateCheck& check : gate.checks) {
    if (check.passed() && gate.unchecked.empty()) finding.add("passed", check_text(check));
  }
  for (const std::string& note : gate.notes) finding.add("note", printable(note));
  return finding;
}

}  // namespace memwatch::report
