#pragma once

#include <memory>
#include <unordered_map>

#include "formats/json/json_parts.h"

namespace memwatch::report {

// Reads sites whose stacks share their frames, as those of a live run do. A report repeats each
// frame thousands of times.
class SiteReader {
 public:
  Site read(const Json& json);

 private:
  std::unordered_map<Json, std::shared_ptr<const Frame>> frames_;
};

}  // namespace memwatch::report
