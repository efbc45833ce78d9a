#include "run/shared_run.h"

#include "layout_tag.h"

namespace memwatch::run {

std::uint64_t layout_tag() { return MEMWATCH_LAYOUT_TAG; }

bool SharedRun::post(Notice::Kind kind, int pid, int status, std::string_view program) {
  for (Notice& notice : notices) {
    Notice::Kind free = Notice::kFree;
    if (notice.kind.load() != free ||
        !notice.kind.compare_exchange_strong(free, Notice::kBeingWritten))
      continue;
    notice.pid = pid;
    notice.status = status;
    TextWriter(notice.program) << program;
    notice.kind.store(kind, std::memory_order_release);
    if (&notice == &notices[notices.size() / 4]) wake_watcher();
    return true;
  }
  return false;
}

void SharedRun::add_live_bytes(const ledger::Header& process, int sign) {
  for (std::size_t space = 0; space < kSpaceCount; ++space) {
    const ledger::Gauge& own = process.gauges[space];
    if (own.live() == 0) continue;
    gauges[space].small_live.add(sign * own.small_live.get());
    gauges[space].large_live.add(sign * own.large_live.get());
  }
}

}  // namespace memwatch::run
