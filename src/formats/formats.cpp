#include "formats/formats.h"

#include "formats/html/html.h"
#include "formats/json/json.h"
#include "formats/text/text.h"

namespace memwatch::report {

Document render(Format format, const Report& report, const Options& options) {
  switch (format) {
    case Format::kJson: return {json_text(report)};
    case Format::kHtml: return {html_text(report, options)};
    case Format::kPprof: return {pprof_profile(report)};
    case Format::kFolded: return {folded_text(report)};
    case Format::kMarkdown: return markdown(report, options);
    case Format::kText: break;
  }
  return {whole_text(report, options)};
}

}  // namespace memwatch::report
