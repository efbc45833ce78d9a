#include "report/diagnosis/evidence.h"

#include <algorithm>

namespace memwatch::report {
namespace {

// The latest failures keep every holder. Older ones keep their heaviest, to bound memory.
constexpr std::size_t kWholeSnapshots = 8;
constexpr std::size_t kHoldersKept = 32;

void trim_old_evidence(EvidenceLog& all) {
  std::vector<Evidence*> whole;
  for (auto& [id, evidence] : all) {
    if (evidence.holders.sites.size() > kHoldersKept) whole.push_back(&evidence);
  }
  if (whole.size() <= kWholeSnapshots) return;
  auto& sites = (*std::ranges::min_element(whole, {}, &Evidence::taken_at))->holders.sites;
  sites.resize(kHoldersKept);
  sites.shrink_to_fit();
}

}  // namespace

void gather_evidence(EvidenceLog& log, int pid, const EventTotal& event, const Snapshot& now) {
  Evidence& gathered = log[event.id];
  gathered.snapshots_taken = event.snapshots_wanted;
  gathered.taken_at = std::chrono::steady_clock::now();
  if (event.error_code == 0) return;

  gathered.system = read_system_facts(pid);
  gathered.holders = now;
  auto& sites = gathered.holders.sites;
  std::erase_if(sites, [&](const SiteTotal& site) {
    return site.space != event.space || site.figures.live_bytes == 0;
  });
  std::ranges::sort(sites, std::greater(),
                    [](const SiteTotal& site) { return site.figures.live_bytes; });
  trim_old_evidence(log);
}

Diagnosis diagnosis_of(const EventTotal& event, const EvidenceLog& log, const LedgerView& view) {
  FailureFacts facts;
  facts.space = event.space;
  facts.request = event.request;
  facts.error_code = event.error_code;
  facts.glibc_malloc = view.header().allocator == ledger::Allocator::kGlibc;
  facts.inside = event.inside;
  if (const auto found = log.find(event.id); found != log.end()) {
    facts.system = found->second.system;
    const auto& memory = found->second.holders.memory;
    if (memory.contains(event.space)) facts.live_bytes = memory.at(event.space).all.live_bytes;
  }
  return diagnose(facts);
}

}  // namespace memwatch::report
