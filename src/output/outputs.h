// The run's options, and the places that they send reports to.
#pragma once

#include <span>

#include "base/options.h"
#include "ledger/layout.h"
#include "output/output_set.h"
#include "output/text_output.h"

namespace memwatch::watcher {

struct Outputs {
  // Reads the options, and says what is wrong with them.
  explicit Outputs(int root_pid);

  // Lets go of the root's stdout and stderr, so that a pipe that reads them can end.
  static void release_streams();

  // Says, once, that a file named inside the run will not be written.
  void check_files_of(const ledger::Header& process);

  // Whether a root that nobody waits for has let go of the pipe that is the watcher's stderr, as a
  // service does that was started in the background. The pipe's reader would wait for ever.
  [[nodiscard]] static bool is_last_writer_of_stderr(const ledger::Header& root,
                                                     std::span<const int> pids);

  bool warned_of_files = false;
  Options options;
  TextOutput text;
  OutputSet files;
};

void point_at_nothing(int descriptor);

}  // namespace memwatch::watcher
