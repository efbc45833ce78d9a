// The input is an environment, one variable to a line.
#include <string>
#include <vector>

#include "base/options.h"
#include "base/output_path.h"
#include "builders/secrets.h"
#include "checks.h"
#include "kernel/files.h"

using namespace memwatch;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<std::string> lines;
  for (const std::string_view line :
       report::split({reinterpret_cast<const char*>(data), size}, '\n')) {
    lines.emplace_back(line);
  }
  std::vector<const char*> environment;
  for (const std::string& line : lines) environment.push_back(line.c_str());
  environment.push_back(nullptr);

  // Small, so that complaints are also cut short.
  TextBuffer<700> complaints;
  const Options options = read_options(environment.data(), &complaints);
  fuzz::require_plain_text(std::string(complaints.view()));
  fuzz::require(options.depth >= 1 && options.depth <= kMaxDepth, "a depth that the walker allows");
  fuzz::require(options.warn_at_share >= 0 && options.warn_at_share <= 1, "a share of the whole");

  TextBuffer<64> path;
  expand_output_path(options.path_of(Format::kText), 1, environment.data(), path);
  // The same lines as a command line.
  fuzz::require(report::without_secrets(lines).size() == lines.size(), "every argument kept");
  return 0;
}
