#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "model/site.h"

namespace memwatch::report {

// A table row, with the stack's name fitted to the room that is left.
std::string site_row(std::string_view columns, const Stack& stack, std::string_view remark);

// The "held by" table, for holders of `live_bytes` in all, heaviest first. Empty if none matters.
std::string holder_lines(const std::vector<Site>& holders, std::uint64_t live_bytes,
                         const Options& options);

// The text of one of a site's figures, with a ~ if it is an estimate.
std::string marked(const SiteFigures& figures, const std::string& text);

}  // namespace memwatch::report
