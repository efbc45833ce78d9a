// The report as GitHub's Markdown, for $GITHUB_STEP_SUMMARY or a comment on a pull request.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// Under 64 KiB, which is the most that a comment takes.
std::string markdown_text(const Report& report, const Options& options);

// The part of such a text to append to a step summary of `used_bytes`. GitHub drops a summary of
// over 1 MiB whole, so the tables give way first, then runs with no findings, then everything.
std::string_view fitted_to_step_summary(std::string_view markdown, std::uint64_t used_bytes);

}  // namespace memwatch::report
