#include "naming/site_key.h"

#include "model/text.h"
#include "naming/call_site.h"
#include "naming/python_names.h"
#include "naming/stack_search.h"

namespace memwatch::report {
namespace {

// "libz" for libz.so.1.3, which an upgrade renames.
std::string_view without_version(std::string_view module) {
  return module.substr(0, module.find(".so"));
}

// Places are padded, so that their texts sort as their numbers do.
void add_frame(const Frame& frame, SiteKey& key) {
  key.functions.append("\n").append(frame.operation.empty() ? frame.function : frame.operation);
  if (frame.line != 0 || frame.is_python()) {
    key.files.append(base_name(frame.path)).append("\n");
    key.place += fmt::format("{:10}", frame.line);
  } else if (frame.function.empty()) {
    key.files.append(without_version(frame.module)).append("\n");
    key.place += fmt::format("{:16x}", frame.offset);
  }
}

}  // namespace

SiteKey site_key(Space space, const Stack& stack) {
  SiteKey key{to_text(space), {}, {}};
  const auto python = python_name(stack);
  const bool names_no_call =
      python ? python->is_import || stack[python->lead]->path.starts_with("<frozen importlib")
             : find_from(stack, 0, does_own_work) == stack.size();
  if (names_no_call) {
    key.functions.append("\n").append(without_version(call_site_name(stack)));
    return key;
  }
  for (const std::size_t index : naming_frames(stack)) add_frame(*stack[index], key);
  if (python) key.functions.append("\n").append(python->callee);
  return key;
}

}  // namespace memwatch::report
