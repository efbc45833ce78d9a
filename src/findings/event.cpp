#include <algorithm>
#include <ranges>

#include "findings/cells.h"
#include "findings/findings.h"
#include "naming/call_site.h"
#include "run/wording.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kStackLines = 4;
constexpr std::size_t kHoldersShown = 5;
constexpr std::size_t kPinsShown = 3;

Finding begin(const Process& process, const Event& event, const ledger::Error& error) {
  TextBuffer<512> line;
  run::write_headline(line, process.name, process.pid, event.call, event.request, error);
  Finding finding{std::string(line.view())};
  if (process.rank) finding.add("rank", std::to_string(*process.rank));
  return finding;
}

List stack_list(const Stack& stack) {
  std::vector<std::string> pieces = stack_pieces(stack);
  if (pieces.empty()) pieces.emplace_back("unknown: memwatch had no room for the stack");
  return {pieces, kStackLines};
}

void add_totals(Finding& finding, const Failure& failure) {
  std::vector<std::string> pieces;
  for (const auto& [space, usage] : failure.memory) {
    if (!is_host(space) && space != failure.space) continue;
    if (space == Space::kMapped && space != failure.space && usage.all.live_bytes == 0) continue;
    const bool is_estimate = std::ranges::any_of(
        failure.holders,
        [&, of = space](const Site& site) { return site.space == of && site.figures.estimated; });
    // The failed space comes first, so that it is never what is cut.
    pieces.insert(
        space == failure.space ? pieces.begin() : pieces.end(),
        fmt::format(
            "{} {}{} live in {}, peak {};", to_text(space), is_estimate ? "about " : "",
            size_text(usage.all.live_bytes),
            counted(Figures::at_least_zero(usage.all.allocations - usage.all.frees), "block"),
            size_text(usage.all.peak_bytes)));
  }
  if (pieces.empty()) return;
  if (is_cuda(failure.space) && !failure.memory.contains(failure.space))
    pieces.push_back(fmt::format("nothing allocated on {};", to_text(failure.space)));
  if (failure.rss_bytes != 0)
    pieces.push_back(fmt::format("RSS {};", size_text(failure.rss_bytes)));
  pieces.back().pop_back();
  finding.add("totals", List{pieces, 3});
}

Table holder_table(const Failure& failure, const Options& options) {
  const std::uint64_t least = std::max(options.min_bytes, failure.held_bytes() / 200);
  Table table{{18, 12}, {{"live", "blocks"}, {"call site"}}};
  for (const Site& holder :
       failure.holders | std::views::take(std::min(options.top, kHoldersShown))) {
    const SiteFigures& figures = holder.figures;
    if (figures.live_bytes < least) break;
    std::vector<std::string> remarks;
    if (is_host(holder.space) && holder.space != Space::kHeap)
      remarks.push_back(to_text(holder.space));
    if (figures.growing) remarks.emplace_back("growing");
    if (figures.frees == 0 && figures.allocations > 1) remarks.emplace_back("none freed");
    table.rows.push_back({{marked(figures, size_text(figures.live_bytes)),
                           marked(figures, count_text(figures.live_blocks()))},
                          call_site_names(holder.frames),
                          bracketed(remarks)});
  }
  return table;
}

Table pin_table(const std::vector<Pin>& pins) {
  Table table{{18, 12}, {{"unused", "blocks"}, {"call site"}}};
  for (const Pin& pin : pins | std::views::take(kPinsShown)) {
    table.rows.push_back({{size_text(pin.idle_bytes), count_text(pin.blocks)},
                          {call_site_name(pin.frames)},
                          fmt::format("({} live)", size_text(pin.block_bytes))});
  }
  return table;
}

}  // namespace

Finding failure_finding(const Process& process, const Failure& failure, const Options& options) {
  const Diagnosis& diagnosis = failure.diagnosis;
  Finding finding =
      begin(process, failure, {failure.error_code, failure.error, failure.error_text});
  finding.tone = failure.outcome == Outcome::kUnresolved ? Finding::kFault : Finding::kWarning;
  finding.verdict = diagnosis.verdict;
  for (const std::string& sentence : diagnosis.cause) {
    const bool is_first = &sentence == diagnosis.cause.data();
    finding.add(
        is_first ? Finding::kCause : "",
        (is_first && diagnosis.out_of_memory ? "out of memory: " : "") + printable(sentence));
  }
  finding.add("at", stack_list(failure.frames));
  add_totals(finding, failure);
  finding.add("held by", holder_table(failure, options));
  finding.add("pinning", pin_table(failure.pins));
  finding.add("next", printable(diagnosis.next));
  return finding;
}

Finding large_allocation_finding(const Process& process, const Event& event) {
  Finding finding = begin(process, event, {});
  finding.add("at", stack_list(event.frames));
  return finding;
}

}  // namespace memwatch::report
