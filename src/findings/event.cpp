#include "findings/event.h"

#include <algorithm>
#include <ranges>

#include "findings/holders.h"
#include "formats/text/text.h"
#include "model/text.h"
#include "naming/call_site.h"
#include "run/wording.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kStackLines = 4;
constexpr std::size_t kPinsShown = 3;

std::string headline(const Process& process, const Event& event, const ledger::Error& error) {
  TextBuffer<512> line;
  run::write_headline(line, process.name, process.pid, event.call, event.request, error);
  return std::string(line.view()) + '\n' +
         (process.rank ? labelled("rank", std::to_string(*process.rank)) : "");
}

std::string stack_lines(const Stack& stack) {
  std::vector<std::string> pieces = stack_pieces(stack);
  if (pieces.empty()) pieces.emplace_back("unknown: memwatch had no room for the stack");
  return labelled_pieces("at", pieces, kStackLines);
}

std::string cause_lines(const Diagnosis& diagnosis) {
  std::string out;
  for (const std::string& sentence : diagnosis.cause) {
    if (!out.empty()) {
      out += labelled("", printable(sentence));
      continue;
    }
    out = labelled("cause", fmt::format("[{}] {}{}", name_of(diagnosis.verdict),
                                        diagnosis.out_of_memory ? "out of memory: " : "",
                                        printable(sentence)));
  }
  return out;
}

std::string totals_lines(const Failure& failure) {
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
  if (pieces.empty()) return {};
  if (is_cuda(failure.space) && !failure.memory.contains(failure.space))
    pieces.push_back(fmt::format("nothing allocated on {};", to_text(failure.space)));
  if (failure.rss_bytes != 0)
    pieces.push_back(fmt::format("RSS {};", size_text(failure.rss_bytes)));
  pieces.back().pop_back();
  return labelled_pieces("totals", pieces, 3);
}

std::string pin_lines(const std::vector<Pin>& pins) {
  if (pins.empty()) return {};
  std::string out = fmt::format("  pinning {:>8} {:>11}  call site\n", "unused", "blocks");
  for (const Pin& pin : pins | std::views::take(kPinsShown)) {
    out +=
        table_row(fmt::format("{:>18} {:>11}", size_text(pin.idle_bytes), count_text(pin.blocks)),
                  call_site_name(pin.frames), fmt::format("({} live)", size_text(pin.block_bytes)));
  }
  return out;
}

}  // namespace

std::string failure_text(const Process& process, const Failure& failure, const Options& options) {
  return headline(process, failure, {failure.error_code, failure.error, failure.error_text}) +
         cause_lines(failure.diagnosis) + stack_lines(failure.frames) + totals_lines(failure) +
         holder_lines(failure.holders, failure.held_bytes(), options) + pin_lines(failure.pins) +
         labelled("next", printable(failure.diagnosis.next));
}

std::string large_allocation_text(const Process& process, const Event& event) {
  return headline(process, event, {}) + stack_lines(event.frames);
}

}  // namespace memwatch::report
