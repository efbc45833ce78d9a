#include "watcher/allowance.h"

#include <unistd.h>

#include <algorithm>

namespace memwatch::watcher {
namespace {

using namespace report;

// What the watcher and `memwatch run` cost beyond the watcher's own heap.
constexpr std::uint64_t kBytesPerRun = kMiB;
// Keeps sums in range, whatever a damaged ledger says.
constexpr std::int64_t kMostBytes = std::int64_t{1} << 46;

std::uint64_t in_range(std::int64_t bytes) {
  return std::clamp<std::int64_t>(bytes, 0, kMostBytes);
}

}  // namespace

OwnMemory own_memory(std::span<const WatchedProcess* const> processes) {
  OwnMemory own{read_footprint(getpid()).anonymous_bytes + kBytesPerRun};
  own.fixed_bytes = own.total_bytes;
  for (const WatchedProcess* process : processes) {
    const std::uint64_t ledger_bytes = process->ledger->page_count() * ledger::kPageSize;
    own.site_bytes +=
        std::min(in_range(process->ledger->header().site_bytes.get()), 4 * ledger_bytes);
    const bool has_tables =
        process->end.kind == End::kRunning && process->unwatched_program().empty();
    // A charge is an upper bound, so it stands only for what has changed since the measurement.
    const std::uint64_t estimate =
        excess(process->residency.parts.memwatch_bytes + in_range(process->charged_bytes()),
               in_range(process->charged_when_measured));
    const std::uint64_t fixed = has_tables ? ledger::Allowance::kBytesPerProcess : 0;
    const std::uint64_t bytes = std::max(has_tables ? estimate : 0, ledger_bytes) + fixed;
    own.fixed_bytes += fixed;
    own.total_bytes += bytes;
    own.heaviest_bytes = std::max(own.heaviest_bytes, bytes);
  }
  return own;
}

std::uint64_t allowed_bytes(const OwnMemory& own, std::uint64_t room,
                            std::uint64_t resident_bytes) {
  // A job that will need nine tenths of what it can have must still fit. Only a process that
  // allocates can hand memory back, so less is allowed when it is spread over several that may be
  // idle.
  const std::uint64_t share = own.heaviest_bytes >= own.total_bytes / 2 ? 13 : 24;
  return std::min(room, room / share + resident_bytes / share);
}

void grant(ledger::Allowance& allowance, std::uint64_t allowed, const OwnMemory& own) {
  const auto bytes = static_cast<std::int64_t>(std::min<std::uint64_t>(allowed, kMostBytes));
  allowance.table_bytes.set(bytes - static_cast<std::int64_t>(own.total_bytes));
  allowance.site_bytes.set((bytes - static_cast<std::int64_t>(own.fixed_bytes)) / 3 -
                           static_cast<std::int64_t>(own.site_bytes));
  allowance.is_set.set(1);
}

}  // namespace memwatch::watcher
