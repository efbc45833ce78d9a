#include "watcher/launches.h"

#include <algorithm>

#include "kernel/process_handle.h"

namespace memwatch::watcher {
namespace {

using std::chrono::steady_clock;

// Long enough for the loader to start any program.
constexpr std::chrono::seconds kTimeToJoin(5);
constexpr std::size_t kMostNames = 100;

}  // namespace

void Launches::launched(int pid, std::string program) {
  balances_[pid].program = std::move(program);
  change(pid, 1);
}

void Launches::accounted_for(int pid) { change(pid, -1); }

void Launches::change(int pid, int amount) {
  Balance& balance = balances_[pid];
  balance.changed = steady_clock::now();
  balance.open += amount;
  if (balance.open == 0) balances_.erase(pid);
}

std::optional<std::string> Launches::unwatched_program(int pid) const {
  const auto found = balances_.find(pid);
  if (found == balances_.end() || found->second.open <= 0) return std::nullopt;
  return found->second.program;
}

bool Launches::is_overdue(int pid, const Balance& balance) {
  return steady_clock::now() - balance.changed > kTimeToJoin || report::has_ended(pid);
}

bool Launches::any_on_its_way() const {
  return std::ranges::any_of(balances_, [](const auto& entry) {
    const auto& [pid, balance] = entry;
    return balance.open > 0 && steady_clock::now() - balance.changed < std::chrono::seconds(1) &&
           !report::has_ended(pid);
  });
}

void Launches::sweep() {
  std::erase_if(balances_, [&](const auto& entry) {
    const auto& [pid, balance] = entry;
    // A join with no launch came through system or popen, or its launch is about to arrive.
    if (steady_clock::now() - balance.changed < kTimeToJoin) return false;
    if (balance.open < 0) return true;
    if (!report::has_ended(pid)) return false;
    ++gone_[gone_.size() < kMostNames || gone_.contains(balance.program) ? balance.program
                                                                         : "others"];
    return true;
  });
}

std::map<std::string, std::uint64_t> Launches::unwatched() const {
  std::map programs = gone_;
  for (const auto& [pid, balance] : balances_) {
    if (balance.open > 0 && is_overdue(pid, balance)) ++programs[balance.program];
  }
  return programs;
}

}  // namespace memwatch::watcher
