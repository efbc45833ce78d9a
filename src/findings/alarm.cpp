#include <algorithm>

#include "findings/cells.h"
#include "findings/findings.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

constexpr std::uint64_t kHoldersShown = 5;
constexpr std::size_t kRuledOutShown = 2;
constexpr std::size_t kShareLines = 3;

std::string limit_text(const Limit& limit) {
  if (limit.kind == Limit::kWarnAt) {
    return fmt::format("{} in use is past {} ({})", size_text(limit.used_bytes), limit.name,
                       size_text(limit.bytes));
  }
  return fmt::format("{} in use is {:.0f}% of {} ({})", size_text(limit.used_bytes),
                     100 * limit.share(), limit.name, size_text(limit.bytes));
}

std::string headline(const Alarm& alarm) {
  if (alarm.kind == Alarm::kKill) {
    const bool by_oom = alarm.end.kind == End::kOomKill;
    constexpr int kShellSignalBase = 128;
    return fmt::format("{}[{}]: {} (exit {})", printable(alarm.name), alarm.pid,
                       by_oom ? "killed by the kernel's OOM killer" : end_text(alarm.end),
                       kShellSignalBase + alarm.end.number);
  }
  const std::string when =
      alarm.kind == Alarm::kWarning ? "warning" : fmt::format("after {:.0f} s", alarm.seconds);
  return alarm.limit ? when + ": " + printable(limit_text(*alarm.limit)) : when;
}

void add_shares(Finding& finding, const Alarm& alarm) {
  std::vector<std::string> pieces;
  for (const Share& share : alarm.shares) {
    const bool copied_much = share.copied_bytes >= std::max(share.bytes / 4, kMiB);
    pieces.push_back(fmt::format(
        "{}[{}] {}{},", printable(share.name), share.pid, size_text(share.bytes),
        copied_much ? fmt::format(" ({} copied on write)", size_text(share.copied_bytes)) : ""));
  }
  if (pieces.empty()) return;
  pieces.back().pop_back();
  finding.add("shares", List{pieces, kShareLines});
  constexpr std::uint64_t kWorthSplitting = 8 * kMiB;
  if (alarm.resident && alarm.resident->rss_bytes >= kWorthSplitting) {
    finding.add("", fmt::format("{} at the last close look: {}", printable(alarm.shares[0].name),
                                resident_text(*alarm.resident)));
  }
}

bool is_ruled_out(const Holder& holder) {
  return holder.weight < holder.site.figures.live_bytes / 4;
}

Row holder_row(const Alarm& alarm, const Holder& holder, bool name_program) {
  const SiteFigures& figures = holder.site.figures;
  const bool unchecked = figures.unchecked_bytes > figures.live_bytes / 4;
  std::vector<std::string> cells;
  std::vector<std::string> remarks;
  if (alarm.counts_resident_pages()) {
    cells.push_back(!is_host(holder.site.space) ? "-"
                    : unchecked                 ? "?"
                                : marked(figures, size_text(figures.resident_bytes)));
    if (!unchecked && is_ruled_out(holder)) remarks.emplace_back("mostly untouched");
  }
  cells.insert(cells.end(), {marked(figures, size_text(figures.live_bytes)),
                             marked(figures, count_text(figures.live_blocks()))});
  if (holder.site.space != Space::kHeap) remarks.push_back(to_text(holder.site.space));
  if (figures.growing) remarks.emplace_back("growing");
  if (name_program) remarks.push_back("in " + shortened(printable(holder.program), 15));
  return {cells, {call_site_name(holder.site.frames)}, bracketed(remarks)};
}

Table holder_table(const Alarm& alarm, const Options& options) {
  if (alarm.holders.empty()) return {};
  const bool is_status = alarm.kind == Alarm::kStatus;
  const std::uint64_t heaviest = alarm.holders[0].weight;
  const std::uint64_t most = is_status ? options.top : std::min(options.top, kHoldersShown);
  std::vector<const Holder*> shown;
  std::size_t ruled_out = 0;
  for (const Holder& holder : alarm.holders) {
    const std::uint64_t live = holder.site.figures.live_bytes;
    const bool is_heavy = shown.size() < most && (is_status || holder.weight >= heaviest / 100);
    const bool misleads = !is_heavy && most != 0 && is_ruled_out(holder) && live > heaviest &&
                          ruled_out++ < kRuledOutShown;
    if (live >= options.min_bytes && (is_heavy || misleads)) shown.push_back(&holder);
  }
  const bool name_program = std::ranges::any_of(
      shown, [&](auto* holder) { return holder->program != shown[0]->program; });
  Table table = alarm.counts_resident_pages()
                    ? Table{{19, 10, 11}, {{"resident", "live", "blocks"}, {"call site"}}}
                    : Table{{19, 11}, {{"live", "blocks"}, {"call site"}}};
  for (const Holder* holder : shown) table.rows.push_back(holder_row(alarm, *holder, name_program));
  return table;
}

}  // namespace

Finding alarm_finding(const Alarm& alarm, const Options& options) {
  Finding finding{.headline = headline(alarm),
                  .tone = alarm.kind == Alarm::kKill ? Finding::kFault : Finding::kWarning,
                  .verdict = alarm.verdict};
  for (const std::string& sentence : alarm.cause)
    finding.add(finding.parts.empty() ? Finding::kCause : "", printable(sentence));
  if (alarm.limit && alarm.memwatch_bytes > alarm.limit->bytes / 50)
    finding.add(
        "", fmt::format("memwatch itself held about {} of that", size_text(alarm.memwatch_bytes)));
  add_shares(finding, alarm);
  finding.add("held by", holder_table(alarm, options));
  if (!alarm.next.empty()) finding.add("next", printable(alarm.next));
  return finding;
}

}  // namespace memwatch::report
