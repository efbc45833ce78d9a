#include "builders/failure_builder.h"

#include <algorithm>
#include <unordered_map>

#include "model/text.h"
#include "naming/call_site.h"
#include "naming/site_sums.h"

namespace memwatch::report {

namespace {

constexpr std::size_t kHoldersKept = 20;

// Equal for stacks that the compiler made from the same source lines, by unrolling or copying.
std::string source_identity(const Failure& failure) {
  std::string identity = fmt::format("{} {} {} {}", failure.call, to_text(failure.space),
                                     failure.error_code, name_of(failure.diagnosis.verdict));
  for (const auto& frame : failure.frames) {
    identity +=
        frame->line != 0 ? frame_text(*frame) : fmt::format("{}+{}", frame->module, frame->offset);
  }
  return identity;
}

bool is_segment(const Site& site) {
  return is_device(site.space) && !site.frames.empty() &&
         site.frames[0]->module.starts_with(ledger::kCacheModule);
}

Outcome outcome_of(const Failure& failure, bool carried_on) {
  if (failure.retries == failure.count) return Outcome::kRetried;
  return carried_on ? Outcome::kSurvived : Outcome::kUnresolved;
}

}  // namespace

Event FailureBuilder::event(const EventTotal& total) {
  return {total.call, total.space, total.request, total.count, symbols_.stack_of(total.site)};
}

Failure FailureBuilder::failure(const EventTotal& total) {
  Failure failure;
  static_cast<Event&>(failure) = event(total);
  failure.error_code = total.error_code;
  failure.error = total.error;
  failure.error_text = total.error_text;
  const FailureFacts facts = facts_of(total, evidence_, view_);
  failure.diagnosis = diagnose(facts);
  failure.device = facts.device;
  failure.retries = count_retries(total, failure.frames);
  failure.outcome = outcome_of(failure, carried_on_);
  return failure;
}

Failure FailureBuilder::diagnosed_failure(const EventTotal& total) {
  Failure diagnosed = failure(total);
  const auto found = evidence_.find(total.id);
  if (found == evidence_.end()) return diagnosed;
  const Evidence& evidence = found->second;
  diagnosed.memory = evidence.holders.memory;
  diagnosed.rss_bytes = evidence.system.rss_bytes;
  std::vector<Site> holders = symbols_.resolve(evidence.holders.sites);
  // The tensors stand for the segments that they are in.
  if (total.device && total.device->cache_reserved_bytes != 0) std::erase_if(holders, is_segment);
  diagnosed.holders = merge_by_name(holders);
  std::ranges::stable_sort(diagnosed.holders, std::greater(),
                           [](const Site& site) { return site.figures.live_bytes; });
  diagnosed.holders.resize(std::min(diagnosed.holders.size(), kHoldersKept));
  if (diagnosed.diagnosis.verdict == Verdict::kFragmentation) diagnosed.pins = pins_of(total);
  diagnosed.diagnosis.next = advise(diagnosed);
  return diagnosed;
}

std::vector<Pin> FailureBuilder::pins_of(const EventTotal& total) {
  std::map<std::string, Pin> by_name;
  for (const PinTotal& part : total.pins) {
    const Stack frames = symbols_.stack_of(part.site);
    Pin& pin = by_name[call_site_name(frames)];
    pin = {frames, pin.blocks + part.blocks, pin.block_bytes + part.block_bytes,
           pin.idle_bytes + part.idle_bytes};
  }
  std::vector<Pin> pins;
  for (auto& [name, pin] : by_name) pins.push_back(std::move(pin));
  std::ranges::stable_sort(pins, std::greater(), &Pin::idle_bytes);
  return pins;
}

std::vector<Failure> FailureBuilder::failures() {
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
    same.outcome = outcome_of(same, carried_on_);
  }
  std::ranges::reverse(merged);
  return merged;
}

// Each follower counts all the failures before its latest success, so they do not add up.
std::uint64_t FailureBuilder::count_retries(const EventTotal& total, const Stack& frames) {
  std::uint64_t retries = total.recovered;
  for (const auto& [site, followed] : total.followers) {
    const bool same_stack = site == total.site && !frames.empty();
    if (same_stack || is_same_calling_code(frames, symbols_.stack_of(site))) {
      retries = std::max(retries, followed);
    }
  }
  return std::min(retries, total.count);
}

}  // namespace memwatch::report
