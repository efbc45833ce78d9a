// A report in any of the formats of base/formats.h.
#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

struct Document {
  std::string contents;
  // For a file that has no room for all of it: how much can stand alone, and whether that tells of
  // a fault or a warning.
  std::size_t brief_size = std::string::npos;
  bool has_findings = false;
};

Document render(Format format, const Report& report, const Options& options);

// GitHub's Markdown, under the 64 KiB that a comment on a pull request takes.
Document markdown(const Report& report, const Options& options);

// Lines of "space;process;outermost;...;innermost bytes_at_peak", as flamegraph.pl reads them.
std::string folded_text(const Report& report);

// The bytes of a gzipped profile.proto. Each space has sample types of its own, so that pprof never
// adds host memory to a device's, or tensors to the segments that hold them.
std::string pprof_profile(const Report& report);

}  // namespace memwatch::report
