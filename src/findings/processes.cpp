#include <algorithm>
#include <map>
#include <span>

#include "findings/cells.h"
#include "findings/sections.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kProcessesListed = 4;
constexpr std::size_t kProgramsListed = 3;

struct Program {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t peak_bytes = 0;
};

std::string shown_name(const Process& process) {
  return shortened(
      printable(process.unwatched_program.empty() ? process.name : process.unwatched_program), 30);
}

Row process_row(const Process& process, bool names_rank) {
  const std::string rank =
      names_rank && process.rank ? fmt::format(", rank {}", *process.rank) : "";
  const bool watched = process.unwatched_program.empty();
  const std::string inherited =
      process.inherited_bytes < kMiB || !watched
          ? ""
          : fmt::format(", and inherited {}", size_text(process.inherited_bytes));
  return {{watched ? size_text(highest_peak(process.memory)) : "unwatched"},
          {fmt::format("{}[{}]{}: {}{}", shown_name(process), process.pid, rank,
                       end_text(process.end), inherited)}};
}

void add_program_rows(Table& table, const Report& report,
                      std::span<const Process* const> unlisted) {
  std::map<std::string, Program> by_name;
  const auto add = [&](const std::string& name, std::uint64_t count, const auto& memory) {
    Program& program = by_name[name];
    program = {name, program.count + count, std::max(program.peak_bytes, highest_peak(memory))};
  };
  for (const Process* process : unlisted)
    add(shown_name(*process), process->end.kind == End::kExec ? 0 : 1, process->memory);
  for (const ProcessGroup& group : report.other_processes)
    add(shortened(printable(group.name), 30), group.count, group.memory);

  std::vector<Program> programs;
  for (const auto& [name, program] : by_name) {
    if (program.count != 0) programs.push_back(program);
  }
  std::ranges::stable_sort(programs, std::greater(), [](const Program& program) {
    return std::pair(program.count, program.peak_bytes);
  });
  Program rest;
  for (std::size_t index = 0; index < programs.size(); ++index) {
    const Program& program = programs[index];
    if (index < kProgramsListed) {
      table.rows.push_back({{size_text(program.peak_bytes)},
                            {fmt::format("{} x {}", count_text(program.count), program.name)}});
    } else {
      rest = {"", rest.count + program.count, std::max(rest.peak_bytes, program.peak_bytes)};
    }
  }
  if (rest.count != 0)
    table.rows.push_back({{size_text(rest.peak_bytes)}, {counted(rest.count, "other")}});
}

Table process_table(const Report& report) {
  if (report.process_count < 2) return {};
  std::vector<const Process*> ranked;
  for (const Process& process : report.processes) ranked.push_back(&process);
  const auto rank = [](const Process* process) {
    return std::tuple(process->end.kind == End::kOomKill, highest_peak(process->memory));
  };
  std::ranges::stable_sort(ranked, std::greater(), rank);
  // The last place goes to a killed process, if none is listed otherwise.
  const std::size_t listed = std::min(ranked.size(), kProcessesListed);
  const auto killed =
      std::ranges::find_if(ranked, [](auto* process) { return process->end.is_alarming(); });
  if (killed != ranked.end() && killed >= ranked.begin() + listed)
    std::iter_swap(killed, ranked.begin() + listed - 1);

  const auto running =
      std::ranges::count(ranked, End::kRunning, [](auto* process) { return process->end.kind; });
  const bool outlive = running != 0 && report.end.kind != End::kRunning;
  Table table{{21}, {{"peak"}}};
  if (outlive) table.heading.names = {fmt::format("({} still running)", count_text(running))};
  for (const Process* process : std::span(ranked).first(listed))
    table.rows.push_back(process_row(*process, !report.rank));
  add_program_rows(table, report, std::span(ranked).subspan(listed));
  return table;
}

}  // namespace

void add_processes(Finding& finding, const Report& report) {
  constexpr std::uint64_t kWorthSplitting = 16 * kMiB;
  const auto rss = [](const Process& process) {
    return process.resident ? process.resident->rss_bytes : 0;
  };
  const auto largest = std::ranges::max_element(report.processes, {}, rss);
  if (largest != report.processes.end() && rss(*largest) >= kWorthSplitting) {
    finding.add("resident",
                fmt::format("{}{}: {}", size_text(rss(*largest)),
                            report.process_count > 1 ? " in " + shown_name(*largest) : "",
                            resident_text(largest->resident.value_or(ResidentParts()))));
  }
  finding.add("processes", process_table(report));
}

}  // namespace memwatch::report
