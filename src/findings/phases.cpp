#include <algorithm>
#include <unordered_map>

#include "findings/cells.h"
#include "findings/sections.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kPhasesShown = 6;

// One name in every process; the process where it peaked highest stands for it.
struct PhaseSum {
  std::string_view name;
  std::uint64_t count = 0;
  PhaseUsage usage;
  bool was_cut_short = false;
  bool is_shown = false;
};

std::vector<PhaseSum> sums_of(const Report& report, Space space) {
  std::vector<PhaseSum> sums;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Process& process : report.processes) {
    for (const Phase& phase : process.phases.listed) {
      const auto usage = phase.memory.find(space);
      if (usage == phase.memory.end()) continue;
      const auto [place, is_new] = places.try_emplace(phase.name, sums.size());
      PhaseSum& sum = is_new ? sums.emplace_back() : sums[place->second];
      sum.name = phase.name;
      sum.count += phase.count;
      if (usage->second.peak_bytes > sum.usage.peak_bytes) sum.usage = usage->second;
      sum.was_cut_short |= process.failed_in(phase);
    }
  }
  return sums;
}

// Where a process failed, the highest peak, and then those that rose most.
void choose(std::vector<PhaseSum>& sums, std::size_t most) {
  const PhaseSum* fullest = &*std::ranges::max_element(
      sums, {}, [](const PhaseSum& sum) { return sum.usage.peak_bytes; });
  std::vector<PhaseSum*> ranked;
  for (PhaseSum& sum : sums) ranked.push_back(&sum);
  std::ranges::stable_sort(ranked, std::greater(), [&](const PhaseSum* sum) {
    return std::tuple(sum->was_cut_short, sum == fullest, sum->usage.rise_bytes);
  });
  for (PhaseSum* sum : std::span(ranked).first(std::min(most, ranked.size()))) sum->is_shown = true;
}

std::string kept_text(std::int64_t bytes) {
  const auto bits = static_cast<std::uint64_t>(bytes);
  return bytes < 0 ? change_text(0 - bits, 0) : change_text(0, bits);
}

Table phase_table(const Report& report, Space space, std::size_t most) {
  std::vector<PhaseSum> sums = sums_of(report, space);
  if (sums.empty() || most == 0) return {};
  choose(sums, most);
  Table table{{10, 11, 11, 12},
              {{"peak", "rise", "kept", "times"}, {fmt::format("phase ({})", to_text(space))}},
              true};
  for (const PhaseSum& sum : sums) {
    if (!sum.is_shown) continue;
    table.rows.push_back({{size_text(sum.usage.peak_bytes), change_text(0, sum.usage.rise_bytes),
                           kept_text(sum.usage.kept_bytes), count_text(sum.count)},
                          {printable(sum.name)},
                          sum.was_cut_short ? "(ended here)" : ""});
  }
  std::uint64_t hidden = excess(sums.size(), most);
  for (const Process& process : report.processes) hidden += process.phases.unlisted;
  if (hidden != 0) table.rows.push_back({{"", "", "", ""}, {counted(hidden, "other phase")}});
  return table;
}

}  // namespace

void add_phases(Finding& finding, const Report& report, const Options& options) {
  // On each side, the space that phases moved most. PyTorch keeps what it has taken from the
  // device, so there its tensors say more.
  std::map<bool, std::tuple<bool, std::uint64_t, Space>> chosen;
  for (const Process& process : report.processes) {
    for (const Phase& phase : process.phases.listed) {
      for (const auto& [space, usage] : phase.memory) {
        const std::uint64_t rise = phase.name == Phase::kUnmarked ? 0 : usage.rise_bytes;
        const auto [best, is_first] =
            chosen.try_emplace(is_cuda(space), is_cache(space), rise, space);
        if (std::pair(is_cache(space), rise) >
            std::pair(get<0>(best->second), get<1>(best->second)))
          best->second = {is_cache(space), rise, space};
      }
    }
  }
  const std::size_t most = options.top_is_set ? options.top : kPhasesShown;
  for (const auto& [side, best] : chosen)
    finding.add("", phase_table(report, get<Space>(best), most));
}

}  // namespace memwatch::report
