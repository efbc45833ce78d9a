#include "findings/alarm.h"

#include <spdlog/fmt/ranges.h>

#include <algorithm>

#include "formats/text/text.h"
#include "model/text.h"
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

std::string share_lines(const Alarm& alarm) {
  std::vector<std::string> pieces;
  for (const Share& share : alarm.shares) {
    const bool copied_much = share.copied_bytes >= std::max(share.bytes / 4, kMiB);
    pieces.push_back(fmt::format(
        "{}[{}] {}{},", printable(share.name), share.pid, size_text(share.bytes),
        copied_much ? fmt::format(" ({} copied on write)", size_text(share.copied_bytes)) : ""));
  }
  if (pieces.empty()) return {};
  pieces.back().pop_back();
  std::string out = labelled_pieces("shares", pieces, kShareLines);
  constexpr std::uint64_t kWorthSplitting = 8 * kMiB;
  if (alarm.resident && alarm.resident->rss_bytes >= kWorthSplitting) {
    out +=
        labelled("", fmt::format("{} at the last close look: {}", printable(alarm.shares[0].name),
                                 resident_text(*alarm.resident)));
  }
  return out;
}

bool is_ruled_out(const Holder& holder) {
  return holder.weight < holder.site.figures.live_bytes / 4;
}

std::string holder_row(const Alarm& alarm, const Holder& holder, bool name_program) {
  const SiteFigures& figures = holder.site.figures;
  const bool unchecked = figures.unchecked_bytes > figures.live_bytes / 4;
  std::string resident;
  std::vector<std::string> remarks;
  if (alarm.counts_resident_pages()) {
    const bool on_host = is_host(holder.site.space);
    resident = fmt::format("{:>10}", !on_host    ? "-"
                                     : unchecked ? "?"
                                                 : size_text(figures.resident_bytes));
    if (!unchecked && is_ruled_out(holder)) remarks.emplace_back("mostly untouched");
  }
  if (holder.site.space != Space::kHeap) remarks.push_back(to_text(holder.site.space));
  if (figures.growing) remarks.emplace_back("growing");
  if (name_program) remarks.push_back("in " + shortened(printable(holder.program), 15));
  return table_row(fmt::format("{:9}{}{:>10}{:>11}", "", resident, size_text(figures.live_bytes),
                               count_text(figures.live_blocks())),
                   call_site_name(holder.site.frames),
                   remarks.empty() ? "" : fmt::format("({})", fmt::join(remarks, ", ")));
}

std::string holder_lines(const Alarm& alarm, const Options& options) {
  if (alarm.holders.empty()) return {};
  const bool is_status = alarm.kind == Alarm::kStatus;
  const std::uint64_t heaviest = alarm.holders[0].weight;
  const std::uint64_t most = is_status ? options.top : std::min(options.top, kHoldersShown);
  std::vector<const Holder*> shown;
  std::size_t ruled_out = 0;
  for (const Holder& holder : alarm.holders) {
    const std::uint64_t live = holder.site.figures.live_bytes;
    const bool matters = shown.size() < most && (is_status || holder.weight >= heaviest / 100);
    const bool misleads = !matters && most != 0 && is_ruled_out(holder) && live > heaviest &&
                          ruled_out++ < kRuledOutShown;
    if (live >= options.min_bytes && (matters || misleads)) shown.push_back(&holder);
  }
  if (shown.empty()) return {};
  const bool name_program = std::ranges::any_of(
      shown, [&](auto* holder) { return holder->program != shown[0]->program; });
  std::string out =
      fmt::format("  held by{}{:>10}{:>11}  call site\n",
                  alarm.counts_resident_pages() ? "  resident" : "", "live", "blocks");
  for (const Holder* holder : shown) out += holder_row(alarm, *holder, name_program);
  return out;
}

}  // namespace

std::string alarm_headline(const Alarm& alarm) {
  if (alarm.kind == Alarm::kKill) {
    const bool by_oom = alarm.end.kind == End::kOomKill;
    constexpr int kShellSignalBase = 128;
    return fmt::format("memwatch: {}[{}]: {} (exit {})\n", printable(alarm.name), alarm.pid,
                       by_oom ? "killed by the kernel's OOM killer" : end_text(alarm.end),
                       kShellSignalBase + alarm.end.number);
  }
  const std::string when =
      alarm.kind == Alarm::kWarning ? "warning" : fmt::format("after {:.0f} s", alarm.seconds);
  return fmt::format("memwatch: {}{}\n", when,
                     alarm.limit ? ": " + printable(limit_text(*alarm.limit)) : "");
}

std::string alarm_body(const Alarm& alarm, const Options& options) {
  std::string out;
  for (const std::string& sentence : alarm.cause) {
    const bool tagged = out.empty() && !alarm.verdict.empty();
    out += labelled(out.empty() ? "cause" : "",
                    printable(tagged ? fmt::format("[{}] {}", alarm.verdict, sentence) : sentence));
  }
  return out + share_lines(alarm) + holder_lines(alarm, options) +
         (alarm.next.empty() ? "" : labelled("next", printable(alarm.next)));
}

std::string resident_text(const ResidentParts& parts) {
  std::vector<Part> all = {
      {parts.heap_bytes, "live heap"},    {parts.kept_by_malloc_bytes, "kept by malloc"},
      {parts.mapped_bytes, "mapped"},     {parts.file_bytes, "files"},
      {parts.shared_bytes, "shared"},     {parts.inherited_bytes, "inherited"},
      {parts.memwatch_bytes, "memwatch"}, {parts.unexplained_bytes, "unexplained"}};
  std::erase_if(all, [&](const Part& part) { return part.bytes < parts.rss_bytes / 200; });
  return sum_text(all);
}

}  // namespace memwatch::report
