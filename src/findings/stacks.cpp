#include "findings/stacks.h"

#include <algorithm>
#include <map>

#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

Frame stand_in(std::string name) {
  Frame frame;
  frame.function = std::move(name);
  return frame;
}

}  // namespace

std::vector<const Frame*> frames_of(const Site& site, Frames which) {
  static const Frame kNoStack = stand_in(call_site_name({}));
  static const Frame kManyCallers = stand_in("various callers");
  const Stack& stack = site.frames;
  if (stack.empty()) return {&kNoStack};

  std::vector<const Frame*> frames;
  const auto take = [&](const std::vector<std::size_t>& indexes) {
    for (const std::size_t index : indexes) frames.push_back(stack[index].get());
  };
  if (site.stacks > 1) {
    take(naming_frames(stack));
    frames.push_back(&kManyCallers);
  } else if (which == Frames::kAll) {
    for (const auto& frame : stack) frames.push_back(frame.get());
  } else if (const auto telling = shown_frames(stack); which == Frames::kShown) {
    take(telling);
  } else if (!telling.empty()) {
    for (std::size_t index = telling.front(); index < stack.size(); ++index) {
      if (!stack[index]->passes_through || std::ranges::binary_search(telling, index))
        frames.push_back(stack[index].get());
    }
  }
  return frames.empty() ? frames_of(site, Frames::kAll) : frames;
}

std::string frame_name(const Frame& frame) {
  if (!frame.imports.empty()) return "import " + printable(frame.imports);
  const bool is_only_a_name = !frame.function.empty() && frame.module.empty() && frame.path.empty();
  return is_only_a_name ? printable(frame.function) : frame_text(frame);
}

std::vector<std::string> process_labels(const Report& report) {
  std::map<std::string_view, std::size_t> uses;
  for (const Process& process : report.processes) ++uses[process.name];
  std::vector<std::string> labels;
  for (const Process& process : report.processes) {
    const bool is_plain = uses[process.name] == 1 && !process.name.empty();
    labels.push_back(printable(process.name) + (is_plain ? "" : fmt::format("[{}]", process.pid)));
  }
  return labels;
}

std::string sampling_text(const Report& report) {
  return fmt::format(
      "Stacks were sampled about once per {}, so the figures of call sites may be estimates.",
      size_text(report.sample_bytes));
}

}  // namespace memwatch::report
