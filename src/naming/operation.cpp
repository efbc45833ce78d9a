#include "naming/pass_through.h"

#include <cctype>

namespace memwatch::report {
namespace {

bool is_capital(char letter) { return std::isupper(static_cast<unsigned char>(letter)) != 0; }

// The name between the two, or nothing.
std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  if (!text.starts_with(before)) return {};
  text.remove_prefix(before.size());
  if (!text.ends_with(after)) return {};
  text.remove_suffix(after.size());
  return text.find(':') == std::string_view::npos ? text : std::string_view();
}

// "add_Tensor" is an overload of "add".
std::string_view without_overload(std::string_view name) {
  for (std::size_t index = 1; index + 1 < name.size(); ++index) {
    if (name[index] == '_' && is_capital(name[index + 1])) return name.substr(0, index);
  }
  for (const std::string_view overload : {"_memory_format", "_dtype_layout"}) {
    if (name.ends_with(overload)) name.remove_suffix(overload.size());
  }
  return name;
}

}  // namespace

std::string operation_of(std::string_view function) {
  if (function == "torch::autograd::AccumulateGrad::apply") return "AccumulateGrad";
  const std::string_view node = between(function, "torch::autograd::generated::", "::apply");
  if (!node.empty()) return std::string(node);
  const std::string_view binding = between(function, "torch::autograd::THPVariable_", "");
  if (!binding.empty() && !is_capital(binding[0])) return std::string(binding);
  const std::string_view call = between(function, "at::_ops::", "::call");
  return std::string(
      without_overload(call.empty() ? between(function, "at::_ops::", "::redispatch") : call));
}

}  // namespace memwatch::report
