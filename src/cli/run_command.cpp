// `memwatch run`: the root's parent, which passes signals and the exit status through.
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "cli/commands.h"
#include "cli/program_check.h"
#include "cli/signal_relay.h"
#include "config.h"
#include "kernel/files.h"
#include "ledger/writer.h"
#include "model/text.h"
#include "run/gate_status.h"
#include "run/membership.h"

namespace memwatch::cli {
namespace {

namespace fs = std::filesystem;
using report::printable;

constexpr std::string_view kLibraryName = "libmemwatch.so";
// Exit statuses, as shells have them.
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

void say(const std::string& line) {
  std::fprintf(stderr, "memwatch: %s\n", printable(line).c_str());
}

fs::path own_path() {
  std::error_code no_proc;
  const fs::path path = fs::read_symlink("/proc/self/exe", no_proc);
  return no_proc ? fs::canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN))) : path;
}

fs::path find_library() {
  const fs::path folder = own_path().parent_path();
  for (const fs::path& place :
       {folder, folder.parent_path() / MEMWATCH_LIBDIR, folder.parent_path() / "lib"}) {
    if (fs::exists(place / kLibraryName)) return place / kLibraryName;
  }
  throw std::runtime_error(printable(fmt::format(
      "{} is neither beside {}/memwatch nor in its prefix", kLibraryName, folder.string())));
}

// Searches as execvp would. Empty if there is none.
std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  const std::string folders = fmt::format("{}:", path == nullptr ? "/bin:/usr/bin" : path);
  for (std::size_t start = 0, end = 0; (end = folders.find(':', start)) != std::string::npos;
       start = end + 1) {
    std::string candidate =
        fs::path(start == end ? "." : folders.substr(start, end - start)) / name;
    std::error_code ignored;
    if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0)
      return candidate;
  }
  return {};
}

// The library goes first in LD_PRELOAD, so that the hooks come before an allocator that the user
// preloads.
void add_preload(const fs::path& library, bool wanted) {
  std::string entry = library;
  if (wanted && entry.find(':') != std::string::npos) {
    throw std::runtime_error(
        printable("the loader cannot preload from a path with a colon: " + entry));
  }
  // LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not.
  if (wanted && entry.find(' ') != std::string::npos) {
    const std::string_view folders = find_variable(environ, "LD_LIBRARY_PATH");
    setenv(
        "LD_LIBRARY_PATH",
        fmt::format("{}{}{}", folders, folders.empty() ? "" : ":", library.parent_path().string())
            .c_str(),
        1);
    entry = kLibraryName;
  }
  std::string existing(find_variable(environ, "LD_PRELOAD"));
  std::ranges::replace(existing, ' ', ':');
  std::string list = wanted ? entry : "";
  for (const std::string_view other : report::split(existing, ':')) {
    if (base_name(other) != kLibraryName)
      list += fmt::format("{}{}", list.empty() ? "" : ":", other);
  }
  if (list.empty()) {
    unsetenv("LD_PRELOAD");
  } else {
    setenv("LD_PRELOAD", list.c_str(), 1);
  }
}

using Variable = run::Membership::Variable;

// Waits until the run exists, since the watcher must be told this process's id first.
[[noreturn]] void become_root(const std::string& program, std::vector<const char*> words,
                              int from_parent, const SignalState& signals) {
  // SIGKILL cannot be passed on.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  static Variable variable{};
  if (read(from_parent, variable.data(), variable.size()) != sizeof variable) _exit(kCannotRun);
  if (variable[0] != '\0') putenv(variable.data());
  signals.restore();
  words.push_back(nullptr);
  execvp(program.c_str(), const_cast<char* const*>(words.data()));
  const int error = errno;
  say(fmt::format("cannot run {}: {}", words[0], std::strerror(error)));
  _exit(error == ENOENT ? kNotFound : kCannotRun);
}

// Of the root and the children that it waited for. The root stays a zombie.
std::uint64_t peak_rss_of(pid_t root) {
  siginfo_t info{};
  rusage usage{};
  syscall(SYS_waitid, P_PID, root, &info, WEXITED | WNOWAIT, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * kKiB;
}

// The root starts as a ledger with no allocations, which stands until its program joins.
Variable start_run(run::Membership& membership, ledger::Writer& writer, pid_t root,
                   std::span<const char* const> words, const fs::path& library) {
  const sys::Descriptor file = writer.open();
  Variable variable{};
  ledger::Header* header = writer.header();
  if (header == nullptr) return variable;
  header->pid = root;
  header->parent_pid = getpid();
  header->forked = 1;
  header->watches_cuda = read_options(environ).cuda ? MEMWATCH_HAS_CUDA : 0;
  TextWriter(header->name) << base_name(words[0]);
  header->next_program = header->name;
  writer.write_command(words);
  if (!membership.supervise(root, file.get(), library.string(), environ)) return variable;
  membership.announce_launch(root, words[0]);
  TextWriter(variable) << membership.variable();
  return variable;
}

}  // namespace

int run_command(const std::vector<std::string>& command) {
  const std::string program = find_program(command[0]);
  std::error_code ignored;
  if (program.empty() || access(program.c_str(), X_OK) != 0 || fs::is_directory(program, ignored)) {
    const bool exists = fs::exists(program, ignored);
    say(fmt::format("cannot run {}: {}", command[0],
                    exists ? "it is not executable" : "command not found"));
    return exists ? kCannotRun : kNotFound;
  }
  const Obstacle obstacle = find_obstacle(program);
  if (!obstacle.reason.empty())
    say(fmt::format("cannot watch {}: it {}; running it anyway", command[0], obstacle.reason));
  const fs::path library = find_library();
  add_preload(library, !obstacle.preload_would_harm);
  unsetenv(std::string(kRunVariable).c_str());

  std::vector<const char*> words;
  for (const std::string& word : command) words.push_back(word.c_str());
  const SignalState signals;
  std::array<int, 2> ends{};
  const pid_t root = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (root < 0) throw std::system_error(errno, std::generic_category(), "cannot start the command");
  if (root == 0) become_root(program, words, ends[0], signals);

  // If no run can be started from here, the library starts one, or reports alone.
  run::Membership membership;
  static ledger::Writer writer;
  const Variable variable = start_run(membership, writer, root, words, library);
  static_cast<void>(write(ends[1], variable.data(), variable.size()) < 0);
  // The command's pipes and locks must end when it closes them.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  sys::close_from(STDERR_FILENO + 1);
  const int status = wait_for(root, signals);
  if (writer.header() != nullptr) writer.header()->children_peak_rss.set(peak_rss_of(root));
  membership.report_end(root, status);
  waitpid(root, nullptr, 0);
  if (status != 0) return mirror(status);
  TextBuffer<256> complaint;
  const auto failure = run::gate_status(membership, read_options(environ), complaint);
  std::fputs(complaint.c_str(), stderr);
  return failure.value_or(0);
}

}  // namespace memwatch::cli
