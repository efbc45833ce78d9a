// A finished report as text: what the run printed as it went, then the summary.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// One piece of text that starts with "memwatch:".
struct Finding {
  // A warning is also a failure that the program got over.
  enum Tone : std::uint8_t { kFault, kWarning, kGood };
  static constexpr std::array<std::string_view, 3> kNames = {"fault", "warning", "good"};

  Tone tone = kWarning;
  std::string text;
};

// Failures, kills, warnings and the gate's result. The worst come first, for a document that is
// read from its top.
std::vector<Finding> findings_of(const Report& report, const Options& options);

std::string whole_text(const Report& report, const Options& options);

}  // namespace memwatch::report
