#include "model/text.h"
#include "snapshot/snapshot.h"

namespace memwatch::report {

std::vector<std::string> losses_of(const LedgerFile& ledger, std::string_view name) {
  if (ledger.is_damaged()) {
    return {
        fmt::format("{} wrote over memwatch's records, so its figures cannot be trusted: look for "
                    "a stray pointer",
                    name)};
  }
  const ledger::Header& header = ledger.header();
  std::vector<std::string> losses;
  if (header.allocator == ledger::Allocator::kUnseen) {
    losses.push_back(
        fmt::format("the heap of {} was not seen: its malloc is built in, or is preloaded before "
                    "libmemwatch.so",
                    name));
  }
  if (header.lost_blocks.get() != 0) {
    losses.push_back(fmt::format(
        "memwatch was refused memory in {}, so its figures are lower bounds: {} ({}) went "
        "unrecorded",
        name, counted(header.lost_blocks.get(), "call"), size_text(header.lost_bytes.get())));
  }
  if (header.lost_failures.get() != 0) {
    losses.push_back(fmt::format("memwatch had no memory to record {} in {}",
                                 counted(header.lost_failures.get(), "failure"), name));
  }
  if (header.sandboxed != 0) {
    losses.push_back(
        fmt::format("the seccomp filter of {} forbids calls that memwatch needs, so later stacks "
                    "may be cut short",
                    name));
  }
  if (header.handed_back.get() != 0) {
    losses.push_back(
        fmt::format("memory ran short, so memwatch gave back its table of the small blocks of {}, "
                    "and sampled them",
                    name));
  }
  if (header.rationed_sites.get() != 0) {
    losses.push_back(fmt::format(
        "memory ran short, so only the heavier of the later stacks of {} were told apart", name));
  }
  if (header.sites_are_full != 0) {
    losses.push_back(
        fmt::format("{} reached the limit of {}, so later stacks are among the small sites", name,
                    counted(ledger::kSiteLimit, "site")));
  }
  if (header.modules_are_full != 0) {
    losses.push_back(
        fmt::format("{} reached the limit of {} libraries, so stacks end at later ones", name,
                    count_text(ledger::kModuleLimit - 1)));
  }
  return losses;
}

}  // namespace memwatch::report
