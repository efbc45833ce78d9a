#include "report/ledger_file.h"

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
      header_page_(file_, ledger::kPageSize) {}

std::uint32_t LedgerFile::page_count() const {
  return std::clamp<std::uint32_t>(header().page_count.get(), 1, most_pages_);
}

}  // namespace memwatch::report
