#include "findings/gate.h"

#include <algorithm>

#include "findings/change_text.h"
#include "findings/holders.h"
#include "formats/text/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kCulpritsShown = 5;

std::string name_of(const GateCheck& check) {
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

std::string check_line(const GateCheck& check) {
  std::string text = fmt::format("{} {}", name_of(check), amount_text(check, check.value));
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
  return summary_line(check.passed() ? "passed" : "failed", text);
}

std::string culprit_table(const GateCheck& check, const Options& options) {
  const std::size_t most = options.top_is_set ? options.top : kCulpritsShown;
  if (check.sites.empty() || most == 0) return {};
  const auto columns = [&](std::string_view value, std::string_view baseline,
                           std::string_view growth) {
    return check.baseline ? fmt::format("{:>21} {:>10} {:>10}", growth, baseline, value)
                          : fmt::format("{:>23}", value);
  };
  const std::string_view title = check.measure == GateCheck::kLive          ? "live at exit"
                                 : check.measure == GateCheck::kAllocations ? "allocations"
                                                                            : "at peak";
  std::string out = table_row(columns(title, "baseline", "growth"), "call site");
  for (const Culprit& site : std::span(check.sites).first(std::min(most, check.sites.size()))) {
    out += site_row(columns(amount_text(check, site.value), size_text(site.baseline),
                            change_text(site.baseline, site.value)),
                    site.frames, site.space == check.space ? "" : "(" + to_text(site.space) + ")");
  }
  return out;
}

std::string headline(const Gate& gate) {
  if (gate.passed()) return "memwatch: gate passed\n";
  const auto is_failed = [](const GateCheck& check) { return !check.passed(); };
  const auto first = std::ranges::find_if(gate.checks, is_failed);
  std::string text = "it could not be checked";
  if (first != gate.checks.end()) {
    text = name_of(*first) + (first->baseline ? " grew against the baseline" : " over budget");
    if (const auto more = std::count_if(first + 1, gate.checks.end(), is_failed); more != 0)
      text += fmt::format(", and {} more", more);
  }
  if (gate.exit_code) text += fmt::format("; exit status {}", *gate.exit_code);
  return fmt::format("memwatch: gate failed: {}\n", text);
}

}  // namespace

std::string gate_text(const Gate& gate, const Options& options) {
  std::string out = headline(gate);
  for (const std::string& reason : gate.unchecked)
    out += summary_line("unchecked", printable(reason));
  for (const GateCheck& check : gate.checks) {
    if (!check.passed()) out += check_line(check) + culprit_table(check, options);
  }
  // Beside something that could not be checked, "passed" would say too much.
  for (const GateCheck& check : gate.checks) {
    if (check.passed() && gate.unchecked.empty()) out += check_line(check);
  }
  for (const std::string& note : gate.notes) out += summary_line("note", printable(note));
  return out;
}

}  // namespace memwatch::report
