#include "naming/python_names.h"

#include "model/text.h"
#include "naming/call_site.h"
#include "naming/stack_search.h"

namespace memwatch::report {
namespace {

using ledger::Origin;

// pip's script for an installed program, whose one line would lead every row.
bool is_launcher(const Frame& frame) {
  return frame.function == "<module>" && !frame.path.ends_with(".py") &&
         frame.path.ends_with(fmt::format("bin/{}", base_name(frame.path)));
}

std::size_t find_origin(const Stack& stack, Origin origin) {
  return find_from(stack, 0, [&](const Frame& frame) {
    return frame.is_python() && frame.origin == origin && !is_launcher(frame);
  });
}

std::size_t find_lead(const Stack& stack, std::size_t innermost) {
  for (const Origin origin : {Origin::kUser, Origin::kPathless, Origin::kPackage}) {
    if (const std::size_t lead = find_origin(stack, origin); lead < stack.size()) return lead;
  }
  const std::size_t launcher = find_from(stack, 0, is_launcher);
  return launcher < stack.size() ? launcher : innermost;
}

// A name that the user may know, unlike _call_impl, <listcomp> or a decorator's.
bool is_public_function(const Frame& frame) {
  const std::string& name = frame.function;
  return frame.is_python() && !name.starts_with('_') && !name.starts_with('<') &&
         !name.starts_with("wrap") && !name.starts_with("decorate") && !name.starts_with("inner");
}

std::optional<std::size_t> find_called(const Stack& stack, std::size_t lead) {
  const auto called = find_last_before(stack, lead, is_public_function);
  return called ? called : find_last_before(stack, lead, &Frame::is_python);
}

std::string callee_of(const Stack& stack, std::size_t innermost, std::size_t lead) {
  if (const auto operation = find_operation(stack, innermost)) return stack[*operation]->operation;
  if (const auto called = find_called(stack, lead)) {
    const Frame& frame = *stack[*called];
    return is_public_function(frame)
               ? frame.function
               : fmt::format("{} ({})", frame.function, base_name(frame.path));
  }
  // An extension: its source line, or the function that Python entered it by.
  if (const std::size_t own = find_from(stack, 0, has_own_line); own < lead) {
    return frame_text(*stack[own]);
  }
  const auto entry = find_last_before(stack, lead, [](const Frame& frame) {
    return does_own_work(frame) && !frame.function.empty();
  });
  if (entry) return stack[*entry]->function;
  const auto unnamed = find_last_before(stack, lead, does_own_work);
  if (!unnamed) return {};
  const std::string& module = stack[*unnamed]->module;
  return module.substr(0, module.find('.'));
}

}  // namespace

std::optional<PythonName> python_name(const Stack& stack) {
  const std::size_t innermost = find_from(stack, 0, &Frame::is_python);
  if (innermost == stack.size()) return std::nullopt;
  const std::size_t import =
      find_from(stack, innermost, [](const Frame& frame) { return !frame.imports.empty(); });
  if (import < find_origin(stack, Origin::kUser)) return PythonName{import, true, {}, {}};
  const std::size_t lead = find_lead(stack, innermost);
  return PythonName{lead, false, printable(callee_of(stack, innermost, lead)),
                    find_called(stack, lead)};
}

}  // namespace memwatch::report
