#include "record/limit.h"

#include "ledger/reader.h"

namespace memwatch::record {
namespace {

constinit thread_local bool heap_refused = false;
constinit thread_local bool device_refused = false;

bool& latest_refused(Space space) { return space == Space::kHeap ? heap_refused : device_refused; }

}  // namespace

LimitUsage limit_usage_in(Space space) {
  const RehearsedLimit& limit = inherited.options.limit;
  const std::uint64_t bytes = space == Space::kHeap ? limit.heap
                              : is_device(space)    ? limit.cuda
                                                    : 0;
  if (bytes == 0 || !ensure_started()) return {};
  const LedgerContext& context = process.context;
  const std::size_t index = index_of(space);
  std::int64_t used = context.run_gauges != nullptr ? (*context.run_gauges)[index].live()
                                                    : context.header->gauges[index].live();
  const ThreadSlot& slot = thread_slot;
  if (space == Space::kHeap && slot.owned != nullptr && slot.generation == process.generation)
    used += slot.owned->tally.batch();
  return {bytes, ledger::Figures::at_least_zero(used)};
}

bool refuses(Space space, std::uint64_t bytes) {
  const LimitUsage usage = limit_usage_in(space);
  return usage.limit_bytes != 0 && (latest_refused(space) = bytes > usage.free_bytes());
}

bool was_refused(Space space) {
  return (space == Space::kHeap || is_device(space)) && latest_refused(space);
}

}  // namespace memwatch::record
