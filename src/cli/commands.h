// The commands of `memwatch`. Each returns an exit status, or throws with a message for the user.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace memwatch::cli {

// The watcher. The library starts it with the descriptors that run/protocol.h names.
int watch_run(int root_pid);

// Runs the command as the root of a new run, with the options that are in the environment.
int run_command(const std::vector<std::string>& command);

// `source` is a saved report, "-" for standard input, or a process id. With no format, the
// output's name decides; with no output, the report is printed.
int show_report(const std::string& source, const std::string& format, const std::string& output);

int show_diff(const std::string& old_path, const std::string& new_path, bool as_json);

// Both ask the watcher of the run that the process is in.
std::string ask_for_report(int pid, bool as_json);
// `frames` is 0 to go on until the run ends.
int show_top(int pid, double interval_seconds, std::uint64_t frames);

// Sets the ranks of a job side by side. Fails, after that, if a file could not be read.
int merge_reports(const std::vector<std::string>& paths, bool as_json);

}  // namespace memwatch::cli
