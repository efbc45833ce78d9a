#include "formats/html/html.h"

#include "formats/text/text.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

std::string replaced(std::string_view text, char special, std::string_view escape) {
  std::string out;
  for (std::size_t next = 0; (next = text.find(special)) != std::string_view::npos;) {
    out.append(text.substr(0, next)).append(escape);
    text.remove_prefix(next + 1);
  }
  return out.append(text);
}

std::string element_text(const std::string& text) {
  return replaced(replaced(text, '&', "&amp;"), '<', "&lt;");
}

// JSON has '<' only within strings, and without one nothing can end a script element.
std::string script_text(std::string_view json) { return replaced(json, '<', "\\u003c"); }

}  // namespace

std::string html_text(const Report& report, const Options& options) {
  constexpr std::size_t kLongestTitle = 100;
  std::string html;
  std::string_view rest = html_template();
  // In the template's order, so that no text that was filled in is searched.
  const auto fill = [&](std::string_view slot, std::string_view text) {
    const std::size_t start = rest.find(slot);
    html.append(rest.substr(0, start)).append(text);
    rest.remove_prefix(start + slot.size());
  };
  fill("@TITLE@", element_text(shortened(command_text(report), kLongestTitle)));
  fill("@TEXT@", element_text(whole_text(report, options)));
  fill("@DATA@", script_text(html_data(report, options)));
  html.append(rest);
  return html;
}

}  // namespace memwatch::report
