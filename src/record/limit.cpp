#include "record/limit.h"

#include "ledger/reader.h"

namespace memwatch::record {
namespace {

constinit thread_local bool heap_refused = false;
constinit thread_local bool device_refused = false;

bool& latest_refused(Space space) { return space == Space::kHeap ? heap_refused : device_refused; }

}  // namespace

Allowance allowance_in(Space space) {
  const RehearsedLimit& limit = lasting.options.limit;
  const std::uint64_t bytes = space == Space::kHeap ? limit.heap
                              : is_device(space)    ? limit.cuda
                                                    : 0;
  if (bytes == 0 || !ensure_started()) return {};
  const Books& books = process.books;
  const ledger::Gauges& gauges =
      books.run_gauges != nullptr ? *books.run_gauges : books.header->gauges;
  std::int64_t used = gauges[index_of(space)].live();
  const ThreadSlot& slot = thread_slot;
  if (space == Space::kHeap && slot.owned != nullptr && slot.generation == process.generation)
    used += slot.owned->tally.batch();
  return {bytes, ledger::Figures::at_least_zero(used)};
}

bool refuses(Space space, std::uint64_t bytes) {
  const Allowance allowance = allowance_in(space);
  return allowance.limit_bytes != 0 && (latest_refused(space) = bytes > allowance.free_bytes());
}

bool was_refused(Space space) {
  return (space == Space::kHeap || is_device(space)) && latest_refused(space);
}

}  // namespace memwatch::record
