#include <algorithm>

#include "ledger/phase_record.h"
#include "snapshot/snapshot.h"

namespace memwatch::report {
namespace {

using ledger::OpenPhaseRecord;
using ledger::PhaseTotal;

Phase phase_from(const PhaseTotal& total, bool is_last) {
  const std::string_view name = field_text(total.name.text);
  Phase phase{std::string(name.empty() ? Phase::kUnmarked : name), total.count, is_last, {}};
  for (const auto& [space, peak, rise, kept] : total.columns) {
    if (peak > 0 && index_of(space) < kSpaceCount)
      phase.memory[space] = {Figures::at_least_zero(peak), Figures::at_least_zero(rise), kept};
  }
  return phase;
}

}  // namespace

Phases read_phases(const LedgerView& view, const Memory& memory) {
  const OpenPhaseRecord* open = nullptr;
  view.for_each<OpenPhaseRecord>([&](const OpenPhaseRecord& record, auto) { open = &record; });
  if (open == nullptr) return {};
  std::vector<PhaseTotal> totals;
  view.for_each<ledger::PhaseRecord>(
      [&](const ledger::PhaseRecord& record, auto) { totals.push_back(record.total); });
  std::ranges::sort(totals, {}, &PhaseTotal::ordinal);

  const auto found = std::ranges::find(totals, open->name.digest,
                                       [](const PhaseTotal& total) { return total.name.digest; });
  PhaseTotal& last =
      found != totals.end() ? *found : totals.emplace_back(PhaseTotal::named_as(*open));
  last.add(*open, view.header().gauges, [&](Space space) {
    return static_cast<std::int64_t>(usage_in(memory, space).live_bytes);
  });

  Phases phases{{}, open->unlisted};
  for (const PhaseTotal& total : totals)
    phases.listed.push_back(phase_from(total, &total == &last));
  return phases;
}

}  // namespace memwatch::report
