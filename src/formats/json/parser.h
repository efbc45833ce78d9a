// JSON text to a tree, within limits of depth and size.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

namespace memwatch::report {

using Json = nlohmann::ordered_json;

// Sees each member of the outermost object and each object within, as soon as it is whole, and may
// replace it. `path` has the keys that lead to it, with an empty one for each array on the way.
using JsonVisitor = std::function<void(std::span<const std::string> path, Json& value)>;

// Throws std::invalid_argument with the cause, in words about "it".
Json parse_report_json(std::string_view text, const JsonVisitor& visit);

}  // namespace memwatch::report
