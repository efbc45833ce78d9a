// The watcher's hold on one process's ledger. Nothing read from it is trusted.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/system.h"
#include "ledger/layout.h"
#include "ledger/reader.h"

namespace memwatch::report {

class Mapping {
 public:
  // Throws std::bad_alloc.
  Mapping(const sys::Descriptor& file, std::size_t bytes);
  [[nodiscard]] std::byte* data() const { return memory_.get(); }

 private:
  std::shared_ptr<std::byte> memory_;
};

// The pages that a ledger had when the view was made.
class LedgerView {
 public:
  LedgerView(const sys::Descriptor& file, std::uint32_t page_count)
      : mapping_(file, page_count * ledger::kPageSize), page_count_(page_count) {}

  [[nodiscard]] const ledger::Header& header() const {
    return *reinterpret_cast<const ledger::Header*>(mapping_.data());
  }

  template <class Record>
  void for_each(const auto& visit) const {
    ledger::for_each_record<Record>(
        page_count_,
        [&](std::uint32_t index) { return mapping_.data() + index * ledger::kPageSize; }, visit);
  }

  [[nodiscard]] bool has_broken_record() const;

  // Names a record in every view of the ledger.
  [[nodiscard]] std::size_t offset_of(const void* record) const {
    return static_cast<const std::byte*>(record) - mapping_.data();
  }

 private:
  Mapping mapping_;
  std::uint32_t page_count_;
};

class LedgerFile {
 public:
  // Null unless the file is sealed against shrinking, which would make reading it fault.
  static std::shared_ptr<LedgerFile> adopt(sys::Descriptor file);

  LedgerFile(sys::Descriptor file, std::size_t bytes);

  [[nodiscard]] ledger::Header& header() const {
    return *reinterpret_cast<ledger::Header*>(header_page_.data());
  }
  [[nodiscard]] std::uint32_t page_count() const;
  [[nodiscard]] LedgerView view() const { return {file_, page_count()}; }

  // Whether its process has plainly written over it. A changed count alone does not show.
  [[nodiscard]] bool is_damaged() const;

 private:
  sys::Descriptor file_;
  std::uint32_t most_pages_;
  Mapping header_page_;
  int pid_;
  mutable std::atomic<std::uint32_t> backed_pages_ = 1;  // As last seen.
};

}  // namespace memwatch::report
