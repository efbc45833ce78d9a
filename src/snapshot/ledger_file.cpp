#include "snapshot/ledger_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <new>

namespace memwatch::report {

Mapping::Mapping(const sys::Descriptor& file, std::size_t bytes) {
  std::byte* memory = sys::map_shared(file.get(), bytes);
  if (memory == nullptr) throw std::bad_alloc();
  memory_.reset(memory, [bytes](std::byte* start) { sys::unmap(start, bytes); });
}

std::shared_ptr<LedgerFile> LedgerFile::adopt(sys::Descriptor file) {
  struct stat status{};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(file.get(), &status) != 0) return nullptr;
  const auto bytes = static_cast<std::size_t>(status.st_size);
  if (bytes < ledger::kPageSize) return nullptr;
  return std::make_shared<LedgerFile>(std::move(file), bytes);
}

LedgerFile::LedgerFile(sys::Descriptor file, std::size_t bytes)
    : file_(std::move(file)),
      most_pages_(std::min(bytes, ledger::kMaxBytes) / ledger::kPageSize),
      header_page_(file_, ledger::kPageSize),
      pid_(header().pid) {}

std::uint32_t LedgerFile::page_count() const {
  const std::uint32_t claimed =
      std::clamp<std::uint32_t>(header().page_count.get(), 1, most_pages_);
  if (claimed <= backed_pages_) return claimed;
  // Reading a page that nobody has written would back it, at the job's expense.
  struct stat status{};
  fstat(file_.get(), &status);
  backed_pages_ =
      status.st_blocks == 0 ? claimed : status.st_blocks * S_BLKSIZE / ledger::kPageSize;
  return std::clamp<std::uint32_t>(backed_pages_.load(), 1, claimed);
}

bool LedgerFile::is_damaged() const {
  const std::uint32_t claimed = header().page_count.get();
  return claimed == 0 || claimed > page_count() || header().pid != pid_ || pid_ <= 0 ||
         view().has_broken_record();
}

bool LedgerView::has_broken_record() const {
  for (std::size_t offset = ledger::kPageSize; offset < page_count_ * ledger::kPageSize;) {
    const auto& record = *reinterpret_cast<const ledger::RecordHeader*>(mapping_.data() + offset);
    const std::size_t room = ledger::kPageSize - offset % ledger::kPageSize;
    // Pairs with the release that publishes a record, so a new one's size is not read as 0.
    const bool ends_page = record.kind.load(std::memory_order_acquire) == ledger::RecordKind::kNone;
    if (!ends_page && !ledger::is_record_size(record.bytes, room)) return true;
    offset += ends_page ? room : record.bytes;
  }
  return false;
}

}  // namespace memwatch::report
