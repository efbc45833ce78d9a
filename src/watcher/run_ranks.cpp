#include "watcher/run_ranks.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace memwatch::watcher {
namespace {

// These may start all their ranks on other hosts, and must not then pass for rank 0.
bool starts_remote_ranks(std::string_view program) {
  constexpr auto kPrograms = std::to_array<std::string_view>(
      {"mpiexec", "mpirun", "orted", "orterun", "prted", "prterun", "srun"});
  // Debian's are named like mpirun.openmpi.
  return std::ranges::count(kPrograms, program.substr(0, program.find('.'))) != 0;
}

}  // namespace

void RunRanks::admit(const ledger::Header& process, bool is_root) {
  const Rank rank = process.rank;
  if (!rank || rank == own_) {
    // A true rank that calls srun, say to ask about the cluster, stays a rank.
    is_launcher_ |= (is_root || own_.count == 0) && starts_remote_ranks(field_text(process.name));
    return;
  }
  // A program that copies its rank into RANK, or sets RANK=0 to run alone, launches nothing.
  is_launcher_ |= rank.number != own_.number;
  if (is_launcher_ || rank.count != 0 || !latest_) latest_ = rank;
}

std::optional<std::uint64_t> RunRanks::rank_of(const ledger::Header& process) const {
  const Rank rank = process.rank;
  const bool counts = is_launcher_ ? rank && rank != own_ : is_one_of_many(rank.number, rank.count);
  return counts ? std::optional<std::uint64_t>(rank.number) : std::nullopt;
}

std::optional<std::uint64_t> RunRanks::rank() const {
  return latest_ && !is_launcher_ ? std::optional<std::uint64_t>(latest_.number) : std::nullopt;
}

}  // namespace memwatch::watcher
