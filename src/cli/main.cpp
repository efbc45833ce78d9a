#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>

#include "base/options.h"
#include "cli/commands.h"
#include "config.h"
#include "model/text.h"

// libmemwatch.so stays idle in a program that exports this.
extern "C" __attribute__((visibility("default"))) const char memwatch_never_watch = 1;

namespace memwatch::cli {
namespace {

std::string usage_and_options() {
  std::string text =
      "Or, with no command:\n  LD_PRELOAD=/path/to/libmemwatch.so program\n\nVariables:\n";
  for (const OptionSpec& option : option_table()) {
    text += fmt::format("  {:<21} {} (default: {})\n", option.name, option.meaning,
                        option.default_value);
  }
  return text;
}

// MEMWATCH_MIN_BYTES becomes --min-bytes, which sets the variable. With no names, every option
// does.
void add_flags(CLI::App& command, std::initializer_list<std::string_view> names = {}) {
  for (const OptionSpec& option : option_table()) {
    if (names.size() != 0 && std::ranges::count(names, option.name) == 0) continue;
    std::string flag = fmt::format("-{}", option.name.substr(option.name.find('_')));
    std::ranges::transform(flag, flag.begin(),
                           [](char letter) { return letter == '_' ? '-' : lower_case(letter); });
    command.add_option_function<std::string>(
        flag,
        [&option](const std::string& value) {
          setenv(std::string(option.name).c_str(), value.c_str(), 1);
        },
        fmt::format("{} (default: {})", option.meaning, option.default_value));
  }
}

void complain_of_options() {
  TextBuffer<16 * kKiB> complaints;
  read_options(environ, &complaints);
  std::fputs(complaints.c_str(), stderr);
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const FormatSpec& format : kFormats) names.emplace_back(format.name);
  return names;
}

// Where the command of `memwatch run` starts. Every flag of `run` takes a value, but for --help.
std::size_t find_command(const std::vector<std::string>& words) {
  std::size_t index = 1;
  while (index < words.size() && words[index].starts_with('-') && words[index] != "--") {
    index += words[index].find('=') == std::string::npos ? 2 : 1;
  }
  return std::min(index, words.size());
}

int dispatch(std::vector<std::string> words) {
  // The command's own words are kept from the parser, which would read them as flags or lists.
  std::vector<std::string> command;
  if (!words.empty() && words[0] == "run") {
    const auto start = words.begin() + static_cast<std::ptrdiff_t>(find_command(words));
    command.assign(start + (start != words.end() && *start == "--" ? 1 : 0), words.end());
    words.erase(start, words.end());
  }

  CLI::App app("Explains failed allocations, and shows where a program's memory went.", "memwatch");
  app.set_version_flag("--version", "memwatch " MEMWATCH_VERSION);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return report::printable(error.what()) + "\nRun with --help for more information.\n";
  });
  CLI::App* run = app.add_subcommand("run", "Watch a command: memwatch run [options] -- command");
  add_flags(*run);

  std::string source;
  std::string format;
  std::string output;
  CLI::App* report =
      app.add_subcommand("report", "Show a saved report, or that of a running process");
  report->add_option("source", source, "A JSON report, - for standard input, or a process id")
      ->required();
  report->add_option("--format", format, "Default: that of the output's name, or text")
      ->transform(CLI::IsMember(format_names(), CLI::ignore_case));
  report->add_option("-o,--output", output, "Write to this file; Markdown is appended");
  add_flags(*report, {"MEMWATCH_TOP", "MEMWATCH_MIN_BYTES", "MEMWATCH_MAX_REPORTS"});

  std::string old_report;
  CLI::App* diff = app.add_subcommand("diff", "List the call sites that grew or shrank");
  diff->add_option("old", old_report, "A JSON report")->required();
  diff->add_option("new", source, "A later one")->required();
  diff->add_option("--format", format, "Default: text")->check(CLI::IsMember({"text", "json"}));
  add_flags(*diff, {"MEMWATCH_TOP", "MEMWATCH_MIN_BYTES"});

  std::vector<std::string> rank_reports;
  CLI::App* merge = app.add_subcommand("merge", "Show which rank ran out, and how it differs");
  merge->add_option("reports", rank_reports, "The JSON reports of one cluster job")->required();
  merge->add_option("--format", format, "Default: text")->check(CLI::IsMember({"text", "json"}));
  add_flags(*merge, {"MEMWATCH_TOP", "MEMWATCH_MIN_BYTES"});

  int pid = 0;
  double interval = 2;
  std::uint64_t frames = 0;
  CLI::App* top = app.add_subcommand("top", "Keep showing what holds a running process's memory");
  top->add_option("pid", pid, "Any process of the run")->required();
  top->add_option("--interval", interval, "Seconds between updates (default: 2)")
      ->check(CLI::Range(0.05, 3600.0));
  top->add_option("--count", frames, "Stop after this many updates");
  add_flags(*top, {"MEMWATCH_TOP"});

  CLI::App* watch = app.add_subcommand("watch", "The watcher, which the library starts")->group("");
  watch->add_option("root-pid", pid)->required();
  app.footer(usage_and_options());

  try {
    std::ranges::reverse(words);
    app.parse(words);
    if (run->parsed() && command.empty()) throw CLI::RequiredError("a command");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (watch->parsed()) return watch_run(pid);
  if (run->parsed()) return run_command(command);
  if (!app.get_subcommands().empty()) complain_of_options();
  if (report->parsed()) return show_report(source, format, output);
  if (diff->parsed()) return show_diff(old_report, source, format == "json");
  if (merge->parsed()) return merge_reports(rank_reports, format == "json");
  if (top->parsed()) return show_top(pid, interval, frames);
  std::fputs(app.help().c_str(), stdout);
  return 0;
}

}  // namespace
}  // namespace memwatch::cli

int main(int count, char** arguments) {
  try {
    return memwatch::cli::dispatch({arguments + std::min(count, 1), arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "memwatch: %s\n", error.what());
    return 1;
  }
}
