// The library's side of include/memwatch/memwatch.h.
#include <memwatch/memwatch.h>

#include <algorithm>
#include <cstring>

#include "hooks/hook.h"
#include "record/phases.h"
#include "record/process.h"
#include "run/own_ledger.h"

namespace memwatch::hooks {
namespace {

memwatch_totals totals_of(Space space) {
  const ledger::Writer& writer = record::inherited.writer;
  const ledger::Gauge& gauge = writer.header()->gauges[index_of(space)];
  const ledger::Usage usage = run::sum_space(writer, space).usage(gauge).all;
  std::uint64_t failures = 0;
  run::for_each_own<ledger::EventRecord>(writer, [&](const auto& event, auto /*tail*/) {
    if (event.key.space == space && event.key.error != 0) failures += event.count.get();
  });
  return {usage.live_bytes,  usage.peak_bytes,  usage.allocated_bytes,
          usage.freed_bytes, usage.allocations, usage.frees,
          failures};
}

}  // namespace

extern "C" {

MEMWATCH_EXPORT memwatch_read_totals_function memwatch_read_totals;
MEMWATCH_EXPORT memwatch_print_report_function memwatch_print_report;
// The header's own function has this name, and ctypes must find it too.
MEMWATCH_EXPORT memwatch_mark_function exported_mark asm("memwatch_mark");

int memwatch_read_totals(const char* space_name, memwatch_totals* totals, size_t size) {
  if (space_name == nullptr || totals == nullptr || !record::ensure_started()) return 0;
  const std::optional<Space> space = space_named(space_name);
  if (!space) return 0;
  const memwatch_totals found = totals_of(*space);
  std::memcpy(totals, &found, std::min(size, sizeof found));
  return 1;
}

int memwatch_print_report() {
  if (!record::ensure_started()) return 0;
  record::request_report();
  return 1;
}

int exported_mark(const char* name) {
  return record::ensure_started() && record::mark_phase(name == nullptr ? "" : name) ? 1 : 0;
}

}  // extern "C"

}  // namespace memwatch::hooks
