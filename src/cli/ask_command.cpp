// `memwatch report PID` and `memwatch top PID`.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "base/options.h"
#include "cli/commands.h"
#include "kernel/files.h"
#include "model/text.h"
#include "output/output_file.h"
#include "run/protocol.h"

namespace memwatch::cli {
namespace {

using run::Hello;

// Every member of a run, and `memwatch run`, has the SharedRun mapped.
std::string find_run(int pid) {
  if (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH))
    throw std::runtime_error(fmt::format("there is no process {}", pid));
  const std::vector mappings = report::read_mappings(pid);
  for (const report::KernelMapping& mapping : mappings) {
    const std::string prefix = fmt::format("/memfd:{}", run::kRunFilePrefix);
    if (mapping.label.starts_with(prefix))
      return mapping.label.substr(prefix.size(), mapping.label.find(' ') - prefix.size());
  }
  throw std::runtime_error(
      fmt::format(fmt::runtime(mappings.empty() ? "cannot look at process {}: only its owner may"
                                                : "process {} is not being watched"),
                  pid));
}

// Empty when the watcher is gone or refuses.
std::string ask(const std::string& run_name, Hello::Kind kind) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  const sys::Descriptor reading_end(ends[0]);
  {
    const sys::Descriptor writing_end(ends[1]);
    const sys::Descriptor socket = run::open_socket();
    const Options options = read_options(environ);
    const Hello hello{run::layout_tag(), {}, kind, options.top, options.min_bytes};
    if (run::Address(run_name).call(SYS_connect, socket) < 0 ||
        !run::send_message(socket.get(), std::as_bytes(std::span(&hello, 1)), writing_end.get())) {
      return {};
    }
  }
  std::string answer;
  std::array<char, 64 * kKiB> chunk{};
  pollfd readable{reading_end.get(), POLLIN, 0};
  constexpr int kPatienceMilliseconds = 30'000;
  for (ssize_t size = 0; poll(&readable, 1, kPatienceMilliseconds) > 0 &&
                         (size = read(reading_end.get(), chunk.data(), chunk.size())) > 0;) {
    answer.append(chunk.data(), size);
  }
  return answer;
}

[[noreturn]] void no_answer(int pid) {
  throw std::runtime_error(fmt::format(
      "the watcher of process {} gave no answer: it is gone, another user's, or from another build",
      pid));
}

}  // namespace

std::string ask_for_report(int pid, bool as_json) {
  std::string answer = ask(find_run(pid), as_json ? Hello::kAskJson : Hello::kAskSummary);
  if (answer.empty()) no_answer(pid);
  return answer;
}

int show_top(int pid, double interval_seconds, std::uint64_t frames) {
  const std::string run_name = find_run(pid);
  const std::string_view clear_screen =
      isatty(STDOUT_FILENO) != 0 && frames != 1 ? "\033[H\033[J" : "";
  for (std::uint64_t shown = 0;;) {
    const std::string answer = ask(run_name, Hello::kAskHolders);
    if (answer.empty() && shown == 0) no_answer(pid);
    watcher::write_all(STDOUT_FILENO, answer.empty() ? "memwatch: the run has ended\n"
                                                     : std::string(clear_screen) + answer);
    if (answer.empty() || ++shown == frames) return 0;
    std::this_thread::sleep_for(std::chrono::duration<double>(interval_seconds));
  }
}

}  // namespace memwatch::cli
