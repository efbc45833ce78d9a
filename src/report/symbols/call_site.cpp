#include "report/symbols/call_site.h"

#include <algorithm>
#include <unordered_map>

#include "report/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kNamelessFrames = 3;

std::size_t find_from(const Stack& stack, std::size_t start, const auto& wanted) {
  while (start < stack.size() && !wanted(*stack[start])) ++start;
  return start;
}

bool matters(const Frame& frame) { return !frame.plumbing; }

}  // namespace

std::string frame_text(const Frame& frame) {
  const std::string place =
      frame.line != 0 ? fmt::format("{}:{}", base_name(frame.path), frame.line)
      : frame.function.empty()
          ? fmt::format("{}{}{:#x}", frame.module, frame.module.empty() ? "" : "+", frame.offset)
          : frame.module;
  return printable(frame.function.empty() ? place : fmt::format("{} ({})", frame.function, place));
}

std::vector<std::size_t> naming_frames(const Stack& stack) {
  if (stack.empty()) return {};
  std::size_t lead = find_from(stack, 0, matters);
  if (lead == stack.size()) return {0};
  if (stack[lead]->line != 0) return {lead};

  // In a stripped file, the nearest exported function says more than an address.
  const std::string& module = stack[lead]->module;
  const std::size_t named = find_from(stack, lead, [&](const Frame& frame) {
    return matters(frame) && (!frame.function.empty() || frame.module != module);
  });
  if (named < stack.size() && stack[named]->module == module) lead = named;
  std::vector chosen = {lead};

  // After a library's function, the line that called into the library.
  const std::size_t own =
      find_from(stack, lead, [](const Frame& frame) { return matters(frame) && frame.line != 0; });
  if (own < stack.size()) return {lead, own};
  // An address alone is probably some wrapper of malloc, and would put everything in one row.
  while (stack[chosen.back()]->function.empty() && chosen.size() < kNamelessFrames) {
    const std::size_t next = find_from(stack, chosen.back() + 1, matters);
    if (next == stack.size()) break;
    chosen.push_back(next);
  }
  return chosen;
}

std::string call_site_name(const Stack& stack) {
  if (stack.empty()) return "small sites, not told apart";
  if (std::ranges::none_of(stack, [](auto& frame) { return matters(*frame); })) {
    return fmt::format("inside {}", printable(stack[0]->module));
  }
  std::string name;
  for (const std::size_t index : naming_frames(stack)) {
    name += (name.empty() ? "" : " < ") + frame_text(*stack[index]);
  }
  return name;
}

std::vector<std::string> stack_pieces(const Stack& stack) {
  const bool all_plumbing = find_from(stack, 0, matters) == stack.size();
  std::vector<std::string> pieces;
  for (const auto& frame : stack) {
    if (!all_plumbing && !matters(*frame)) continue;
    std::string piece = (pieces.empty() ? "" : "< ") + frame_text(*frame);
    // Recursion would crowd out the callers.
    if (pieces.empty() || piece != pieces.back()) pieces.push_back(std::move(piece));
  }
  return pieces;
}

bool is_same_calling_code(const Stack& left, const Stack& right) {
  const std::size_t left_lead = find_from(left, 0, matters);
  const std::size_t right_lead = find_from(right, 0, matters);
  if (left_lead == left.size() || right_lead == right.size()) return false;
  const Frame& one = *left[left_lead];
  const Frame& other = *right[right_lead];
  if (one.module != other.module || one.function != other.function) return false;
  // Without symbols, calls this close together are taken to be in one function.
  constexpr std::uint64_t kNear = 256;
  return !one.function.empty() ||
         std::max(one.offset, other.offset) - std::min(one.offset, other.offset) < kNear;
}

std::vector<Site> merge_by_name(const std::vector<Site>& sites) {
  std::vector<Site> merged;
  std::unordered_map<std::string, std::size_t> places;
  for (const Site& site : sites) {
    const auto [place, is_new] =
        places.try_emplace(to_text(site.space) + call_site_name(site.frames), merged.size());
    if (is_new) {
      Site& first = merged.emplace_back(site);
      if (!site.frames.empty()) first.frames.resize(naming_frames(site.frames).back() + 1);
    } else {
      Site& row = merged[place->second];
      row.figures += site.figures;
      row.stacks += site.stacks;
      row.partial |= site.partial;
    }
  }
  return merged;
}

}  // namespace memwatch::report
