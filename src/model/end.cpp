#include "model/end.h"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "model/text.h"

namespace memwatch::report {
namespace {

std::string signal_name(int number) {
  constexpr auto kSignals = std::to_array<std::pair<int, std::string_view>>({{SIGHUP, "SIGHUP"},
                                                                             {SIGINT, "SIGINT"},
                                                                             {SIGQUIT, "SIGQUIT"},
                                                                             {SIGILL, "SIGILL"},
                                                                             {SIGTRAP, "SIGTRAP"},
                                                                             {SIGABRT, "SIGABRT"},
                                                                             {SIGBUS, "SIGBUS"},
                                                                             {SIGFPE, "SIGFPE"},
                                                                             {SIGKILL, "SIGKILL"},
                                                                             {SIGSEGV, "SIGSEGV"},
                                                                             {SIGPIPE, "SIGPIPE"},
                                                                             {SIGALRM, "SIGALRM"},
                                                                             {SIGTERM, "SIGTERM"},
                                                                             {SIGXCPU, "SIGXCPU"},
                                                                             {SIGXFSZ, "SIGXFSZ"},
                                                                             {SIGSYS, "SIGSYS"}});
  const auto* known = std::ranges::find(kSignals, number, &std::pair<int, std::string_view>::first);
  return known != kSignals.end() ? std::string(known->second) : fmt::format("signal {}", number);
}

}  // namespace

End End::from_status(int status) {
  return WIFSIGNALED(status) ? End{kSignal, WTERMSIG(status)} : End{kExit, WEXITSTATUS(status)};
}

bool End::is_alarming() const {
  constexpr std::array kAlarming = {SIGKILL, SIGSEGV, SIGBUS, SIGABRT,
                                    SIGILL,  SIGFPE,  SIGSYS, SIGXCPU};
  return kind == kOomKill || (kind == kSignal && std::ranges::count(kAlarming, number) != 0);
}

std::string end_text(End end) {
  switch (end.kind) {
    case End::kRunning: return "running";
    case End::kExit: return fmt::format("exit {}", end.number);
    case End::kSignal: return "killed by " + signal_name(end.number);
    case End::kOomKill: return "OOM-killed";
    case End::kExec: return "replaced by exec";
    case End::kUnknown: break;
  }
  return "ended, cause unknown";
}

}  // namespace memwatch::report
