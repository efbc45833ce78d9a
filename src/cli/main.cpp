#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "base/options.h"
#include "cli/watcher.h"
#include "config.h"
#include "report/text.h"

// libmemwatch.so stays idle in a program that exports this.
extern "C" __attribute__((visibility("default"))) const char memwatch_never_watch = 1;

namespace {

std::string usage_and_options() {
  std::string text =
      "Watch a program:\n  LD_PRELOAD=/path/to/libmemwatch.so program\n\nVariables:\n";
  for (const memwatch::OptionSpec& option : memwatch::option_table()) {
    text += fmt::format("  {:<21} {} (default: {})\n", option.name, option.meaning,
                        option.default_value);
  }
  return text;
}

int run(int count, char** arguments) {
  CLI::App app("Explains failed allocations, and shows where a program's memory went.", "memwatch");
  app.footer(usage_and_options());
  app.set_version_flag("--version", "memwatch " MEMWATCH_VERSION);
  int root_pid = 0;
  CLI::App* watch = app.add_subcommand("watch", "The watcher, which the library starts")->group("");
  watch->add_option("root-pid", root_pid)->required();
  CLI11_PARSE(app, count, arguments);
  if (watch->parsed()) return memwatch::cli::watch_run(root_pid);
  std::fputs(app.help().c_str(), stdout);
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return run(count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "memwatch: %s\n", error.what());
    return 1;
  }
}
