#include "naming/call_site.h"

#include <algorithm>

#include "model/text.h"
#include "naming/python_names.h"
#include "naming/stack_search.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kNamelessFrames = 3;

// The name for the interpreter's start and end, and for compiling the main script.
constexpr std::string_view kInsidePython = "inside the Python interpreter";
// Calls inside the user's own line that are shown, in a stack with Python frames.
constexpr std::size_t kInnerNativeFrames = 2;

std::string place_of(const Frame& frame) {
  if (frame.line != 0) return fmt::format("{}:{}", base_name(frame.path), frame.line);
  if (frame.is_python()) return std::string(base_name(frame.path));
  if (!frame.function.empty()) return frame.module;
  return fmt::format("{}{}{:#x}", frame.module, frame.module.empty() ? "" : "+", frame.offset);
}

// The last `parts` of a qualified name.
std::string_view unqualified(std::string_view name, std::size_t parts) {
  for (std::size_t end = name.size(); end > 0;) {
    end = name.rfind("::", end - 1);
    if (end == std::string_view::npos) break;
    if (--parts == 0) return name.substr(end + 2);
  }
  return name;
}

// Ways to say less, each with the ones before. A file and line are never given up.
enum class Brevity : std::uint8_t { kWhole, kNoNamespaces, kNoInnerModules, kNoClasses };

std::string text_of(const Frame& frame, Brevity brevity, bool is_inner) {
  if (frame.is_python()) return printable(fmt::format("{} {}", place_of(frame), frame.function));
  if (frame.function.empty()) return printable(place_of(frame));
  std::string_view function = frame.operation.empty() ? frame.function : frame.operation;
  if (brevity != Brevity::kWhole) {
    function = unqualified(function, brevity == Brevity::kNoClasses ? 1 : 2);
  }
  if (brevity >= Brevity::kNoInnerModules && is_inner && frame.line == 0)
    return printable(function);
  return printable(fmt::format("{} ({})", function, place_of(frame)));
}

std::string python_text(const Stack& stack, const PythonName& name, Brevity brevity) {
  const Frame& lead = *stack[name.lead];
  if (name.is_import) return "import " + printable(lead.imports);
  if (lead.path.starts_with("<frozen importlib")) return std::string(kInsidePython);
  std::string text = frame_text(lead);
  if (name.callee.empty()) return text;
  return text.append(" -> ").append(brevity == Brevity::kWhole ? name.callee
                                                               : unqualified(name.callee, 1));
}

std::string native_text(const Stack& stack, Brevity brevity) {
  const std::vector<std::size_t> chosen = naming_frames(stack);
  std::string name;
  for (const std::size_t index : chosen)
    name += (name.empty() ? "" : " < ") + text_of(*stack[index], brevity, index != chosen.back());
  return name;
}

// Of a library's Python frames only the innermost, and the one that the user called. Of native
// frames, the operator or the innermost few, and any with source lines.
std::vector<std::size_t> shown_python_frames(const Stack& stack, const PythonName& name) {
  const std::size_t innermost = find_from(stack, 0, &Frame::is_python);
  const auto operation = find_operation(stack, innermost);
  std::vector<std::size_t> shown;
  for (std::size_t index = 0; index < stack.size(); ++index) {
    const Frame& frame = *stack[index];
    const bool is_inner_native = index < innermost && !operation && does_own_work(frame) &&
                                 shown.size() < kInnerNativeFrames;
    const bool tells = frame.is_python()
                           ? frame.origin <= ledger::Origin::kPathless || index == innermost ||
                                 index == name.called || index == name.lead
                           : index == operation || is_inner_native || has_own_line(frame);
    if (tells) shown.push_back(index);
  }
  return shown;
}

// "inside ...", for a stack of nothing but frames that pass allocations on.
std::size_t find_host(const Stack& stack) {
  const std::size_t interpreter = find_from(stack, 0, &Frame::interpreter);
  return interpreter < stack.size() ? interpreter : 0;
}

std::string name_at(const Stack& stack, Brevity brevity) {
  if (stack.empty()) return "small sites, not told apart";
  if (const auto name = python_name(stack)) return python_text(stack, *name, brevity);
  if (find_from(stack, 0, does_own_work) < stack.size() || find_operation(stack, stack.size())) {
    return native_text(stack, brevity);
  }
  const Frame& host = *stack[find_host(stack)];
  return host.interpreter ? std::string(kInsidePython)
                          : fmt::format("inside {}", printable(host.module));
}

}  // namespace

std::string frame_text(const Frame& frame) { return text_of(frame, Brevity::kWhole, false); }

std::vector<std::size_t> naming_frames(const Stack& stack) {
  if (stack.empty()) return {};
  if (const auto name = python_name(stack)) return {name->lead};
  const std::size_t own = find_from(stack, 0, has_own_line);
  std::size_t lead = find_from(stack, 0, does_own_work);
  if (const auto operation = find_operation(stack, own)) {
    lead = *operation;
  } else if (lead == stack.size()) {
    return {find_host(stack)};
  } else if (lead == own) {
    return {lead};
  } else {
    // In a stripped file, the nearest exported function says more than an address.
    const std::string& module = stack[lead]->module;
    const std::size_t named = find_from(stack, lead, [&](const Frame& frame) {
      return does_own_work(frame) && (!frame.function.empty() || frame.module != module);
    });
    if (named < own && stack[named]->module == module) lead = named;
  }

  // After a library's function, the line that called into the library.
  if (own < stack.size()) return {lead, own};
  // An address alone is probably some wrapper of malloc, and would put everything in one row.
  std::vector chosen = {lead};
  while (stack[chosen.back()]->function.empty() && chosen.size() < kNamelessFrames) {
    const std::size_t next = find_from(stack, chosen.back() + 1, does_own_work);
    if (next == stack.size()) break;
    chosen.push_back(next);
  }
  return chosen;
}

std::string call_site_name(const Stack& stack) { return name_at(stack, Brevity::kWhole); }

std::vector<std::string> call_site_names(const Stack& stack) {
  using enum Brevity;
  return {name_at(stack, kWhole), name_at(stack, kNoNamespaces), name_at(stack, kNoInnerModules),
          name_at(stack, kNoClasses)};
}

std::vector<std::size_t> shown_frames(const Stack& stack) {
  if (const auto name = python_name(stack)) return shown_python_frames(stack, *name);
  const bool all_pass_through = find_from(stack, 0, does_own_work) == stack.size();
  const auto operation = find_operation(stack, find_from(stack, 0, has_own_line));
  std::vector<std::size_t> shown;
  for (std::size_t index = operation.value_or(0); index < stack.size(); ++index) {
    if (all_pass_through || index == operation || does_own_work(*stack[index]))
      shown.push_back(index);
  }
  return shown;
}

std::vector<std::string> stack_pieces(const Stack& stack) {
  std::vector<std::string> pieces;
  for (const std::size_t index : shown_frames(stack)) {
    const Frame& frame = *stack[index];
    std::string piece =
        (pieces.empty() ? "" : "< ") +
        (frame.imports.empty() ? frame_text(frame) : "import " + printable(frame.imports));
    // Recursion would crowd out the callers.
    if (pieces.empty() || piece != pieces.back()) pieces.push_back(std::move(piece));
  }
  return pieces;
}

bool is_same_calling_code(const Stack& left, const Stack& right) {
  // In Python the native frames are the same few for everyone. A retry may be on another line.
  const auto left_name = python_name(left);
  const auto right_name = python_name(right);
  if (left_name || right_name) {
    return left_name && right_name && left_name->callee == right_name->callee &&
           left[left_name->lead]->function == right[right_name->lead]->function &&
           left[left_name->lead]->path == right[right_name->lead]->path;
  }
  const std::size_t left_lead = find_from(left, 0, does_own_work);
  const std::size_t right_lead = find_from(right, 0, does_own_work);
  if (left_lead == left.size() || right_lead == right.size()) return false;
  const Frame& one = *left[left_lead];
  const Frame& other = *right[right_lead];
  if (one.module != other.module || one.function != other.function) return false;
  // Without symbols, calls this close together are taken to be in one function.
  constexpr std::uint64_t kNear = 256;
  return !one.function.empty() ||
         std::max(one.offset, other.offset) - std::min(one.offset, other.offset) < kNear;
}

}  // namespace memwatch::report
