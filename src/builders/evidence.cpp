#include "builders/evidence.h"

#include <algorithm>

#include "kernel/nvml.h"
#include "kernel/system_facts.h"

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
  gathered.is_of_failure = event.error_code != 0;
  if (!gathered.is_of_failure) return;

  gathered.system = read_system_facts(pid);
  // PyTorch retries in the middle of a healthy run, which should not wait for NVML.
  if (event.device && !event.quiet) gathered.device_users = ask_nvml(pid, event.device_uuid);
  gathered.holders = now;
  auto& sites = gathered.holders.sites;
  std::erase_if(sites, [&](const SiteTotal& site) {
    return !competes_with(site.space, event.space) || site.figures.live_bytes == 0;
  });
  std::ranges::sort(sites, std::greater(),
                    [](const SiteTotal& site) { return site.figures.live_bytes; });
  trim_old_evidence(log);
}

FailureFacts facts_of(const EventTotal& event, const EvidenceLog& log, const LedgerView& view) {
  FailureFacts facts;
  facts.space = event.space;
  facts.request = event.request;
  facts.error_code = event.error_code;
  facts.glibc_malloc = view.header().allocator == ledger::Allocator::kGlibc;
  facts.inside = event.inside;
  facts.call = event.call;
  facts.purpose = event.purpose;
  facts.device = event.device;
  const auto found = log.find(event.id);
  if (found == log.end()) return facts;
  const Evidence& evidence = found->second;
  facts.system = evidence.system;
  facts.memory = evidence.holders.memory;
  facts.live_bytes = usage_in(facts.memory, event.space).live_bytes;
  if (facts.device) {
    apportion(*facts.device, facts.live_bytes, evidence.device_users, view.header().pid);
  }
  return facts;
}

Diagnosis diagnosis_of(const EventTotal& event, const EvidenceLog& log, const LedgerView& view) {
  return diagnose(facts_of(event, log, view));
}

}  // namespace memwatch::report
