// The watched process's side of a ledger.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/assertion.h"
#include "base/region.h"
#include "base/system.h"
#include "ledger/layout.h"

namespace memwatch::ledger {

class Writer {
 public:
  // Returns the ledger's file, for the watcher; the ledger grows without it. When no file can be
  // made, the ledger is private memory. When there is no memory either, header() stays null.
  sys::Descriptor open();

  // Lets go of a ledger that was inherited through fork.
  void close();
  void abandon();

  [[nodiscard]] Header* header() const { return header_; }

  // A private copy of the header's count, which the program may have written over.
  [[nodiscard]] std::uint32_t page_count() const { return page_count_.get(); }

  // A page below the count.
  [[nodiscard]] const std::byte* page(std::uint32_t index) const {
    return region_.at(index * kPageSize);
  }

  [[nodiscard]] std::byte* at(std::size_t offset) const { return region_.at(offset); }

  // The offset of a page that is zeroed and safe to write.
  std::optional<std::size_t> take_page(Need need);

  // Cut short if it needs more than a page.
  void write_command(std::span<const char* const> arguments);

 private:
  struct Source {
    int descriptor = 0;          // Open only while the first segment is mapped.
    std::size_t file_bytes = 0;  // 0 for a private ledger.
    [[nodiscard]] std::byte* map(std::size_t index, std::byte* previous) const;
    void unmap(std::size_t index, std::byte* segment) const;
  };

  bool commit_through(std::uint32_t page);

  Header* header_ = nullptr;
  Relaxed<std::uint32_t> page_count_{};
  Relaxed<std::uint32_t> committed_pages_{};
  Region<Source, kMaxBytes / kSegmentBytes> region_;
};

// One thread's place for appending records.
class Appender {
 public:
  // A zeroed record with `tail_bytes` after it, or null. Readers see it once it is published.
  template <class Record>
  Record* append(Writer& writer, Need need, std::size_t tail_bytes = 0) {
    const std::size_t bytes = (sizeof(Record) + tail_bytes + 7) / 8 * 8;
    if (bytes > room_) {
      const auto page = bytes <= kPageSize ? writer.take_page(need) : std::nullopt;
      if (!page) return nullptr;
      next_ = writer.at(*page);
      room_ = kPageSize;
    }
    MEMWATCH_ASSERT(reinterpret_cast<std::uintptr_t>(next_) % alignof(Record) == 0);
    auto* record = reinterpret_cast<Record*>(next_);
    record->header.bytes = static_cast<std::uint16_t>(bytes);
    next_ += bytes;
    room_ -= bytes;
    return record;
  }

 private:
  std::byte* next_ = nullptr;
  std::size_t room_ = 0;
};

template <class Record>
void publish(Record& record) {
  record.header.kind.store(Record::kKind, std::memory_order_release);
}

}  // namespace memwatch::ledger
