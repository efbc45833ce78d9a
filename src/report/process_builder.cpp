#include "report/process_builder.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "report/call_site.h"
#include "report/text.h"

namespace memwatch::report {
namespace {

// Beyond these, stacks are merged by name; then names are merged into one frameless site.
constexpr std::size_t kWholeStacks = 500;
constexpr std::size_t kMergedNames = 10'000;
constexpr std::size_t kHoldersKept = 20;

auto weight(const SiteFigures& figures) {
  return std::tuple(figures.bytes_at_peak, figures.live_bytes, figures.allocated_bytes);
}

void sort_by_weight(auto& sites) {
  std::ranges::stable_sort(sites, std::greater(), [](const auto& site) { return weight(site.figures); });
}

// Equal for stacks that the compiler made from the same source lines, by unrolling or copying.
std::string source_identity(const Failure& failure) {
  std::string identity = fmt::format("{} {} {} {}", failure.call, to_text(failure.space),
                                     failure.error_code, name_of(failure.diagnosis.verdict));
  for (const auto& frame : failure.frames) {
    identity += frame->line != 0 ? frame_text(*frame) : fmt::format("{}+{}", frame->module, frame->offset);
  }
  return identity;
}

Outcome outcome_of(const Failure& failure, End end) {
  if (failure.retries == failure.count) return Outcome::kRetried;
  const bool carried_on = end.kind == End::kExec || (end.kind == End::kExit && end.number == 0);
  return carried_on ? Outcome::kSurvived : Outcome::kUnresolved;
}

// Points at the heaviest holder, when one stands out.
void advise_on_holders(Failure& failure) {
  Diagnosis& diagnosis = failure.diagnosis;
  if (!diagnosis.holders_matter || failure.holders.empty()) return;
  const Site& top = failure.holders[0];
  const std::uint64_t live = failure.memory[failure.space].all.live_bytes;
  if (top.frames.empty() || top.figures.live_bytes < live / 3 ||
      top.figures.live_bytes < failure.request.bytes()) {
    return;
  }
  const std::string name = call_site_name(top.frames);
  diagnosis.next =
      name == call_site_name(failure.frames)
          ? fmt::format("the failed call is also the main holder: free its blocks sooner, or {}", diagnosis.next)
          : fmt::format("the failed call is not the main holder: find what keeps the blocks from {}, or {}", name, diagnosis.next);
}

}  // namespace

ProcessBuilder::ProcessBuilder(const WatchedProcess& watched, Symbolizer& symbolizer)
    : watched_(watched),
      view_(watched.ledger->view()),
      symbols_(symbolizer, read_catalog(view_)),
      events_(read_events(view_)) {}

Process ProcessBuilder::identity() const {
  const ledger::Header& header = view_.header();
  Process process;
  process.pid = header.pid;
  process.parent_pid = header.parent_pid;
  process.name = field_text(header.name);
  process.end = watched_.end;
  process.peak_rss_bytes = watched_.peak_rss_bytes;
  return process;
}

Process ProcessBuilder::whole() {
  Process process = identity();
  Snapshot snapshot = take_snapshot(view_);
  process.memory = snapshot.memory;
  process.failures = failures();
  for (const EventTotal& total : events_) {
    if (total.error_code == 0) process.large_allocations.push_back(event(total));
  }
  process.sites = sites(std::move(snapshot.sites));
  return process;
}

Event ProcessBuilder::event(const EventTotal& total) {
  return {total.call, total.space, total.request, total.count, symbols_.stack_of(total.site)};
}

Failure ProcessBuilder::failure(const EventTotal& total) {
  Failure failure;
  static_cast<Event&>(failure) = event(total);
  failure.error_code = total.error_code;
  failure.error = total.error;
  failure.error_text = total.error_text;
  failure.diagnosis = watched_.diagnosis_of(total);
  failure.retries = count_retries(total, failure.frames);
  failure.outcome = outcome_of(failure, watched_.end);
  return failure;
}

Failure ProcessBuilder::diagnosed_failure(const EventTotal& total) {
  Failure diagnosed = failure(total);
  const auto found = watched_.evidence.find(total.id);
  if (found == watched_.evidence.end()) return diagnosed;
  const Evidence& evidence = found->second;
  diagnosed.memory = evidence.holders.memory;
  diagnosed.rss_bytes = evidence.system.rss_bytes;
  diagnosed.holders = merge_by_name(resolve(evidence.holders.sites));
  std::ranges::stable_sort(diagnosed.holders, std::greater(), [](const Site& site) { return site.figures.live_bytes; });
  diagnosed.holders.resize(std::min(diagnosed.holders.size(), kHoldersKept));
  advise_on_holders(diagnosed);
  return diagnosed;
}

std::vector<Failure> ProcessBuilder::failures() {
  std::vector<Failure> merged;
  std::unordered_map<std::string, std::size_t> places;
  // Latest first, so that a merged failure keeps the latest evidence.
  for (auto total = events_.rbegin(); total != events_.rend(); ++total) {
    if (total->error_code == 0) continue;
    const Failure plain = failure(*total);
    const auto [place, is_new] = places.try_emplace(source_identity(plain), merged.size());
    if (is_new) {
      merged.push_back(diagnosed_failure(*total));
      continue;
    }
    Failure& same = merged[place->second];
    same.count += plain.count;
    same.retries += plain.retries;
    same.outcome = outcome_of(same, watched_.end);
  }
  std::ranges::reverse(merged);
  return merged;
}

// Each follower counts all the failures before its latest success, so they do not add up.
std::uint64_t ProcessBuilder::count_retries(const EventTotal& total, const Stack& frames) {
  std::uint64_t retries = 0;
  for (const auto& [site, followed] : total.followers) {
    const bool same_stack = site == total.site && !frames.empty();
    if (same_stack || is_same_calling_code(frames, symbols_.stack_of(site))) {
      retries = std::max(retries, followed);
    }
  }
  return std::min(retries, total.count);
}

std::vector<Site> ProcessBuilder::resolve(const std::vector<SiteTotal>& totals) {
  std::vector<Site> resolved;
  resolved.reserve(totals.size());
  for (const SiteTotal& total : totals) {
    resolved.push_back({total.space, total.figures, symbols_.stack_of(total.id), 1, symbols_.is_late(total.id)});
  }
  return resolved;
}

std::vector<Site> ProcessBuilder::sites(std::vector<SiteTotal> totals) {
  sort_by_weight(totals);
  std::vector<Site> kept;
  std::vector<Site> light;
  std::map<Space, std::size_t> whole_stacks;
  for (Site& site : resolve(totals)) {
    const bool whole = !site.frames.empty() && ++whole_stacks[site.space] <= kWholeStacks;
    (whole ? kept : light).push_back(std::move(site));
  }
  light = merge_by_name(light);
  sort_by_weight(light);
  for (std::size_t index = kMergedNames; index < light.size(); ++index) light[index].frames.clear();
  std::ranges::move(merge_by_name(light), std::back_inserter(kept));
  sort_by_weight(kept);
  return kept;
}

}  // namespace memwatch::report
