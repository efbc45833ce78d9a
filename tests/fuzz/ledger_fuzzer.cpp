// The input is a ledger: for each page, a 16-bit size and then that many of its first bytes.
// It goes through everything that the watcher does with one, short of opening the files it names.
#include <unistd.h>

#include <cstring>

#include "builders/process_builder.h"
#include "builders/report_builder.h"
#include "checks.h"
#include "formats/json/json.h"
#include "formats/text/text.h"

using namespace memwatch;
using namespace memwatch::report;

namespace {

std::shared_ptr<LedgerFile> ledger_of(std::span<const std::uint8_t> input) {
  constexpr std::size_t kPages = 16;
  std::size_t bytes = kPages * ledger::kPageSize;
  sys::Descriptor file(sys::create_memory_file("fuzzed", bytes, bytes));
  for (std::size_t page = 0; page < kPages && input.size() > sizeof(std::uint16_t); ++page) {
    std::uint16_t wanted = 0;
    std::memcpy(&wanted, input.data(), sizeof wanted);
    input = input.subspan(sizeof wanted);
    const auto size = std::min<std::size_t>({wanted, ledger::kPageSize, input.size()});
    const auto offset = static_cast<off_t>(page * ledger::kPageSize);
    fuzz::require(pwrite(file.get(), input.data(), size, offset) >= 0, "room for the ledger");
    input = input.subspan(size);
  }
  return LedgerFile::adopt(std::move(file));
}

void take_evidence(WatchedProcess& process) {
  const LedgerView view = process.ledger->view();
  const Snapshot now = process.snapshot(view);
  process.growth.observe(now);
  for (const EventTotal& event : read_events(view)) {
    Evidence& evidence = process.evidence[event.id];
    evidence.holders = now;
    evidence.system.ram_bytes = 16 * kGiB;
    evidence.system.virtual_bytes = 2 * kGiB;
  }
}

std::string diagnoses(const WatchedProcess& process, Symbolizer& symbolizer,
                      const Options& options) {
  std::string text;
  ProcessBuilder builder(process, symbolizer);
  for (const EventTotal& event : builder.failures().events()) {
    text +=
        event.error_code == 0
            ? text_of(large_allocation_finding(builder.identity(), builder.failures().event(event)))
            : text_of(failure_finding(builder.identity(),
                                      builder.failures().diagnosed_failure(event), options));
  }
  return text;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Options options = read_options(nullptr);
  WatchedProcess process;
  process.ledger = ledger_of({data, size});
  process.end = {End::kExit, 1};
  take_evidence(process);

  RunFacts facts;
  facts.command = read_command(process.ledger->view());
  Alarm kill;
  kill.kind = Alarm::kKill;
  kill.name = process.name();
  const std::vector<const WatchedProcess*> processes = {&process};
  const std::array alarms = {gather_holdings(kill, processes)};

  static const ledger::RunGauges gauges{};
  Symbolizer symbolizer(Detail::kAddresses);
  const Report report = build_report({facts, gauges, processes, alarms}, symbolizer);
  fuzz::require_plain_text(diagnoses(process, symbolizer, options) +
                           text_of(alarm_finding(report.alarms[0], options)) +
                           summary_text(report, options));
  // What it writes, it can read.
  read_report(json_text(report));
  return 0;
}
