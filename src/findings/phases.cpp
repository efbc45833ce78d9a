#include "findings/phases.h"

#include <algorithm>
#include <unordered_map>

#include "findings/change_text.h"
#include "formats/text/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kPhasesShown = 6;

// One name in every process; the process where it peaked highest stands for it.
struct Row {
  std::string_view name;
  std::uint64_t count = 0;
  PhaseUsage usage;
  bool was_cut_short = false;
  bool is_shown = false;
};

std::vector<Row> rows_of(const Report& report, Space space) {
  std::vector<Row> rows;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Process& process : report.processes) {
    for (const Phase& phase : process.phases.listed) {
      const auto usage = phase.memory.find(space);
      if (usage == phase.memory.end()) continue;
      const auto [place, is_new] = places.try_emplace(phase.name, rows.size());
      Row& row = is_new ? rows.emplace_back() : rows[place->second];
      row.name = phase.name;
      row.count += phase.count;
      if (usage->second.peak_bytes > row.usage.peak_bytes) row.usage = usage->second;
      row.was_cut_short |=
          phase.is_last && !process.end.is_success() && process.end.kind != End::kRunning;
    }
  }
  return rows;
}

// Where a process failed, the highest peak, and then those that rose most.
void choose(std::vector<Row>& rows, std::size_t most) {
  const Row* fullest =
      &*std::ranges::max_element(rows, {}, [](const Row& row) { return row.usage.peak_bytes; });
  std::vector<Row*> ranked;
  for (Row& row : rows) ranked.push_back(&row);
  std::ranges::stable_sort(ranked, std::greater(), [&](const Row* row) {
    return std::tuple(row->was_cut_short, row == fullest, row->usage.rise_bytes);
  });
  for (Row* row : std::span(ranked).first(std::min(most, ranked.size()))) row->is_shown = true;
}

std::string kept_text(std::int64_t bytes) {
  const auto bits = static_cast<std::uint64_t>(bytes);
  return bytes < 0 ? change_text(0 - bits, 0) : change_text(0, bits);
}

std::string phase_table(const Report& report, Space space, std::size_t most) {
  std::vector<Row> rows = rows_of(report, space);
  if (rows.empty() || most == 0) return {};
  choose(rows, most);
  constexpr std::string_view kColumns = "{:>10} {:>10} {:>10} {:>11}";
  std::string out = '\n' + table_row(fmt::format(kColumns, "peak", "rise", "kept", "times"),
                                     fmt::format("phase ({})", to_text(space)));
  for (const Row& row : rows) {
    if (!row.is_shown) continue;
    out += table_row(
        fmt::format(kColumns, size_text(row.usage.peak_bytes), change_text(0, row.usage.rise_bytes),
                    kept_text(row.usage.kept_bytes), count_text(row.count)),
        printable(row.name), row.was_cut_short ? "(ended here)" : "");
  }
  std::uint64_t hidden = excess(rows.size(), most);
  for (const Process& process : report.processes) hidden += process.phases.unlisted;
  if (hidden != 0)
    out += table_row(fmt::format(kColumns, "", "", "", ""), counted(hidden, "other phase"));
  return out;
}

}  // namespace

std::string phase_tables(const Report& report, const Options& options) {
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
  std::string out;
  for (const auto& [side, best] : chosen)
    out += phase_table(report, get<Space>(best), options.top_is_set ? options.top : kPhasesShown);
  return out;
}

}  // namespace memwatch::report
