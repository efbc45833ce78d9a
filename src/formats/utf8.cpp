#include "formats/utf8.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace memwatch::report {

std::string valid_utf8(const std::string& text) {
  using nlohmann::json;
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace memwatch::report
