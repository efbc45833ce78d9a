// What the watcher knows of one process beside its ledger.
#pragma once

#include <cstdint>
#include <memory>

#include "report/diagnosis/evidence.h"
#include "report/ledger_file.h"
#include "report/model.h"

namespace memwatch::report {

struct WatchedProcess {
  int pid = 0;  // As the watcher sees it.
  std::shared_ptr<LedgerFile> ledger;
  End end;
  bool exit_was_seen = false;  // By the hooks, and not only by the kernel.
  std::uint64_t peak_rss_bytes = 0;
  EvidenceLog evidence;
};

}  // namespace memwatch::report
