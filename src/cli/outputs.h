// The run's options, and the places that they send reports to.
#pragma once

#include <optional>

#include "base/options.h"
#include "cli/report_file.h"
#include "cli/text_output.h"

namespace memwatch::cli {

struct Outputs {
  // Reads the options, and says what is wrong with them.
  explicit Outputs(int root_pid);

  // Lets go of the root's stdout and stderr, so that a pipe that reads them can end.
  static void release_streams();

  Options options;
  TextOutput text;
  std::optional<ReportFile> json;
};

void point_at_nothing(int descriptor);

}  // namespace memwatch::cli
