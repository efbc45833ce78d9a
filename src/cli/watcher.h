#pragma once

namespace memwatch::cli {

// Watches the run of `root_pid` until its last process ends. The library passes the descriptors
// that ledger/run_page.h names. Returns an exit status.
int watch_run(int root_pid);

}  // namespace memwatch::cli
