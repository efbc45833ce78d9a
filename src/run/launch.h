// Starts the watcher so that the program cannot notice: no child to wait for, and no SIGCHLD.
#pragma once

#include <string_view>

namespace memwatch::run {

struct WatcherDescriptors {
  int listener;
  int shared_run;
  int root_ledger;
};

// Runs the `memwatch` that was built or installed with the library at `library_path`.
// Returns a process id that exists for as long as the watcher does, or minus an error number.
int launch_watcher(int root_pid, std::string_view library_path, const char* const* environment,
                   WatcherDescriptors descriptors);

}  // namespace memwatch::run
