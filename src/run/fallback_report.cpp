#include "run/fallback_report.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/system.h"
#include "ledger/python_record.h"
#include "run/own_ledger.h"
#include "run/wording.h"

namespace memwatch::run {
namespace {

using namespace ledger;

constexpr std::size_t kMostSites = 100;
constexpr std::size_t kHoldersShown = 5;
constexpr std::size_t kSitesPerPass = 1024;
constexpr std::size_t kLineWidth = 100;

struct RankedSite {
  SiteId id;
  std::uint64_t weight;
  Figures figures;
};

// The memory that a report is built in. Static, since the failing thread's stack may be small.
struct Workspace {
  std::atomic<std::uint32_t> busy;  // A lock on the rest: its exchange pairs with the store of 0.
  std::uint64_t failures_printed;
  std::uint64_t large_printed;
  std::array<char, 24 * kKiB> text;
  std::array<Figures, kSitesPerPass> sums;
  std::array<RankedSite, kMostSites + 1> ranking;
};
constinit Workspace workspace{};

// Writes one report whole. The wait is bounded, as a signal handler may have interrupted the
// holder.
void print(const FallbackContext& context, const auto& compose) {
  for (int tries = 0; workspace.busy.exchange(1) != 0; ++tries) {
    if (tries == 20) return;
    sys::wait_while_equal(workspace.busy, 1, std::chrono::milliseconds(50));
  }
  TextWriter out(workspace.text);
  compose(out);
  context.output.write(out.view());
  workspace.busy.store(0);
  sys::wake_all(workspace.busy);
}

// Sums a window of site ids per pass over the counters, keeping the heaviest in order.
std::span<const RankedSite> rank_sites(const FallbackContext& context, Space space,
                                       std::uint64_t wanted, bool by_live_bytes) {
  const Gauge& gauge = context.writer.header()->gauges[index_of(space)];
  const std::size_t most = std::min({wanted, context.options.top, kMostSites});
  std::size_t count = 0;
  SiteId highest = 0;
  for (SiteId first = 0; first <= highest; first += kSitesPerPass) {
    workspace.sums.fill({});
    for_each_own<Counters>(context.writer, [&](const Counters& counters, auto /*tail*/) {
      if (counters.space != index_of(space)) return;
      const SiteId site = counters.site;
      highest = std::max(highest, site);
      if (site - first < kSitesPerPass) workspace.sums[site - first].add(counters, gauge);
    });
    for (SiteId offset = 0; offset < kSitesPerPass; ++offset) {
      const Figures& figures = workspace.sums[offset];
      const std::uint64_t weight = figures.bytes_at_peak(by_live_bytes);
      if (weight == 0 || weight < context.options.min_bytes) continue;
      std::size_t place = count;
      for (; place > 0 && workspace.ranking[place - 1].weight < weight; --place) {
        workspace.ranking[place] = workspace.ranking[place - 1];
      }
      workspace.ranking[place] = {first + offset, weight, figures};
      count = std::min(count + 1, most);
    }
  }
  return std::span(workspace.ranking).first(count);
}

void write_python_frame(TextWriter& out, const Writer& writer, Frame frame) {
  bool named = false;
  for_each_own<PythonRecord>(writer, [&](const PythonRecord& function, auto tail) {
    if (function.id != function_of(frame) || named) return;
    named = true;
    const auto path = tail.subspan(std::min(text_of(tail).size() + 1, tail.size()));
    out << Printable{base_name(text_of(path))} << ':' << line_of(frame);
  });
}

void write_frame(TextWriter& out, const Writer& writer, Frame frame) {
  if (is_python(frame)) return write_python_frame(out, writer, frame);
  bool named = false;
  for_each_own<ModuleRecord>(writer, [&](const ModuleRecord& module, auto tail) {
    if (module.id != frame.module() || named) return;
    named = true;
    // One less than a return address lies in the call, which is what addr2line should be given.
    out << Printable{base_name(text_of(tail))} << '+' << Hex{frame.address() - module.bias - 1};
  });
  if (!named) out << Hex{frame.address()};
}

// As many frames as fit in `width`, and at least one.
void write_stack(TextWriter& out, const Writer& writer, SiteId id, std::size_t width) {
  if (id < kFirstStackSite) out << "small sites";
  const std::size_t start = out.view().size();
  for_each_own<SiteRecord>(writer, [&](const SiteRecord& site, auto tail) {
    if (site.id != id) return;
    for (const Frame frame : stack_of(site, tail)) {
      const std::size_t used = out.view().size() - start;
      TextBuffer<kLineWidth> next;
      if (used != 0) next << " < ";
      write_frame(next, writer, frame);
      if (used != 0 && used + next.view().size() > width) break;
      out << next.view();
    }
  });
  out << '\n';
}

void write_sites(TextWriter& out, const Writer& writer, std::string_view weight_title,
                 std::span<const RankedSite> sites) {
  if (sites.empty()) return;
  write_column(out, weight_title);
  write_column(out, "allocations", kCountWidth);
  out << "  call site\n";
  for (const RankedSite& site : sites) {
    write_column(out, Bytes{site.weight});
    write_column(out, Count{site.figures.allocations}, kCountWidth);
    write_stack(out << "  ", writer, site.id, kLineWidth - kColumnWidth - kCountWidth - 2);
  }
}

void write_usage(TextWriter& out, Space space, const SpaceUsage& usage) {
  TextBuffer<16> name;
  name << space;
  write_usage_heading(out);
  write_usage_rows(out, name.view(), usage);
}

void write_event_headline(TextWriter& out, const Header& header, const EventRecord& event) {
  write_headline(out << "memwatch: ", field_text(header.name), header.pid,
                 field_text(event.key.call), event.request(),
                 {event.key.error, field_text(event.error_name), field_text(event.error_text)});
  out << '\n';
}

void write_notes(TextWriter& out, const FallbackContext& context) {
  out << "  note    no symbols or verdicts: the watcher " << context.watcher_problem << '\n';
  if (context.options.sample != 0) out << "  note    heap figures are estimates from samples\n";
  if (context.writer.header()->lost_blocks.get() != 0) {
    out << "  note    memwatch was refused memory, so these figures are lower bounds\n";
  }
}

}  // namespace

void print_fallback_event(const FallbackContext& context, const EventRecord& event) {
  print(context, [&](TextWriter& out) {
    const bool failed = event.key.error != 0;
    std::uint64_t& printed = failed ? workspace.failures_printed : workspace.large_printed;
    if (printed >= (failed ? context.options.max_reports : context.options.max_large_reports())) {
      return;
    }
    ++printed;
    const Header& header = *context.writer.header();
    // The program may have written over the record.
    const auto space = static_cast<Space>(index_of(event.key.space) % kSpaceCount);
    write_event_headline(out, header, event);
    write_stack(out << "  at      ", context.writer, event.key.site, kLineWidth - kLabelWidth);
    if (!failed) return;
    write_usage(out, space, sum_space(context.writer, space).usage(header.gauges[index_of(space)]));
    write_sites(out, context.writer, "live", rank_sites(context, space, kHoldersShown, true));
    write_notes(out, context);
  });
}

void print_fallback_summary(const FallbackContext& context) {
  const Header& header = *context.writer.header();
  std::uint64_t failures = 0;
  const EventRecord* last_failure = nullptr;
  for_each_own<EventRecord>(context.writer, [&](const EventRecord& event, auto /*tail*/) {
    if (event.key.error == 0) return;
    failures += event.count.get();
    if (last_failure == nullptr || event.order.get() > last_failure->order.get()) {
      last_failure = &event;
    }
  });

  print(context, [&](TextWriter& out) {
    const bool exited = header.exited.load();
    bool worth_printing = !exited || failures != 0 || header.exit_code.get() != 0;
    out << "memwatch: summary of " << Printable{field_text(header.name)} << '[' << header.pid;
    if (exited) {
      out << "] alone: exit " << header.exit_code.get() << '\n';
    } else {
      out << "] alone: running\n";
    }
    for (std::size_t index = 0; index < kSpaceCount; ++index) {
      const auto space = static_cast<Space>(index);
      const Gauge& gauge = header.gauges[index];
      if (space != Space::kHeap && gauge.live() == 0 && gauge.peak.get() == 0) continue;
      const SpaceSum sum = sum_space(context.writer, space);
      const SpaceUsage usage = sum.usage(gauge);
      worth_printing |= usage.all.peak_bytes >= context.options.min_peak;
      write_usage(out, space, usage);
      write_sites(out, context.writer, "at peak",
                  rank_sites(context, space, kMostSites, sum.peak_is_now(gauge)));
    }
    if (last_failure != nullptr) {
      out << "  failures  " << Count{failures} << ", the last one:\n";
      write_event_headline(out, header, *last_failure);
    }
    write_notes(out, context);
    if (!context.options.path_of(Format::kJson).empty())
      out << "  note    MEMWATCH_JSON needs the watcher\n";
    if (!worth_printing) out.clear();
  });
}

void reset_fallback_reports() {
  // Reading first spares the child a copy of the page.
  if (workspace.busy.load() != 0) workspace.busy.store(0);
}

}  // namespace memwatch::run
