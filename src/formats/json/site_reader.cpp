// The inverse of site_json.cpp.
#include "formats/json/site_reader.h"

#include <stdexcept>

#include "naming/pass_through.h"

namespace memwatch::report {
namespace {

Usage read_usage(const Json& json) {
  return {json.at("live_bytes"),  json.at("peak_bytes"),  json.at("allocated_bytes"),
          json.at("freed_bytes"), json.at("allocations"), json.at("frees")};
}

std::shared_ptr<const Frame> read_frame(const Json& json) {
  Frame frame;
  frame.function = json.value("function", "");
  frame.path = json.value("path", json.value("file", ""));
  frame.line = json.value("line", 0);
  frame.module = json.value("module", "");
  frame.offset = json.value("offset", std::uint64_t{0});
  frame.inlined = json.value("inlined", false);
  frame.python = json.value("language", "") == "python";
  frame.imports = json.value("imports", "");
  frame.interpreter = json.value("interpreter", false);
  classify(frame);
  return std::make_shared<const Frame>(std::move(frame));
}

}  // namespace

Space read_space(const std::string& name) {
  const auto space = space_named(name);
  if (!space) throw std::invalid_argument("it has the unknown space " + name);
  return *space;
}

std::map<Space, SpaceUsage> read_memory(const Json& json) {
  std::map<Space, SpaceUsage> memory;
  for (const auto& [name, usage] : json.get_ref<const Json::object_t&>()) {
    memory[read_space(name)] = {read_usage(usage), read_usage(usage.at("large")),
                                read_usage(usage.at("small"))};
  }
  return memory;
}

Stack read_stack(const Json& json) { return read_each(json, read_frame); }

Site read_site(const Json& json) { return SiteReader().read(json); }

Site SiteReader::read(const Json& json) {
  Site site{read_space(json.at("space")),
            {json.at("live_bytes"), json.at("bytes_at_peak"), json.at("allocated_bytes"),
             json.at("freed_bytes"), json.at("allocations"), json.at("frees"),
             json.at("largest_bytes"), json.value("growing", false)},
            {},
            json.value("stacks", std::uint64_t{1}),
            json.value("partial", false)};
  site.figures.estimated = json.value("estimated", false);
  const auto& frames = json.at("frames").get_ref<const Json::array_t&>();
  site.frames.reserve(frames.size());
  for (const Json& frame : frames) {
    auto& shared = frames_[frame];
    if (shared == nullptr) shared = read_frame(frame);
    site.frames.push_back(shared);
  }
  return site;
}

}  // namespace memwatch::report
