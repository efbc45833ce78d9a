// Programs that the run started and that never joined it.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace memwatch::watcher {

// A launch and its join may arrive in either order, so each process has a balance of the two.
class Launches {
 public:
  void launched(int pid, std::string program);
  // By a join, or by an exec that failed.
  void accounted_for(int pid);

  // The program, if the process is one that has not joined.
  [[nodiscard]] std::optional<std::string> unwatched_program(int pid) const;

  // Whether a process that was launched a moment ago is alive and has yet to join.
  [[nodiscard]] bool any_on_its_way() const;

  // Counts and forgets the processes that are gone.
  void sweep();

  [[nodiscard]] std::map<std::string, std::uint64_t> unwatched() const;

 private:
  struct Balance {
    int open = 0;
    std::string program;
    std::chrono::steady_clock::time_point changed;
  };

  void change(int pid, int amount);
  static bool is_overdue(int pid, const Balance& balance);

  std::map<int, Balance> balances_;
  std::map<std::string, std::uint64_t> gone_;
};

}  // namespace memwatch::watcher
