#include "ledger/writer.h"

#include "base/assertion.h"

namespace memwatch::ledger {
namespace {

// Pages backed ahead of need, so that a failure can be recorded once the commit limit is reached.
constexpr std::uint32_t kUrgentPages = 2;

}  // namespace

std::byte* Writer::Source::map(std::size_t index, std::byte* previous) const {
  if (file_bytes == 0) return sys::map_private(kSegmentBytes);
  if ((index + 1) * kSegmentBytes > file_bytes) return nullptr;
  if (index == 0) return sys::map_shared(descriptor, kSegmentBytes);
  // The new mapping starts on the last of the kernel's pages in the previous segment.
  std::byte* overlap = sys::map_shared_from(previous + kSegmentBytes - arch::kPageSize,
                                            arch::kPageSize + kSegmentBytes);
  return overlap == nullptr ? nullptr : overlap + arch::kPageSize;
}

void Writer::Source::unmap(std::size_t index, std::byte* segment) const {
  const std::size_t overlap = file_bytes != 0 && index != 0 ? arch::kPageSize : 0;
  sys::unmap(segment - overlap, overlap + kSegmentBytes);
}

sys::Descriptor Writer::open() {
  std::size_t bytes = kMaxBytes;
  sys::Descriptor file(sys::create_memory_file("memwatch-ledger", kSegmentBytes, bytes));
  region_.source() = {file.get(), file ? bytes : 0};
  if (region_.take(kPageSize, Need::kUrgent) && commit_through(0)) {
    header_ = reinterpret_cast<Header*>(region_.at(0));
    page_count_.set(1);
    header_->page_count.set(1);
  }
  return file;
}

void Writer::close() {
  region_.clear();
  abandon();
}

void Writer::abandon() {
  region_.abandon();
  header_ = nullptr;
  page_count_.set(0);
  committed_pages_.set(0);
}

std::optional<std::size_t> Writer::take_page(Need need) {
  const std::uint32_t ahead = need == Need::kUrgent ? 0 : kUrgentPages;
  if (!commit_through(page_count_.get() + ahead)) return std::nullopt;
  const auto offset = region_.take(kPageSize, need);
  if (!offset) return std::nullopt;
  MEMWATCH_ASSERT(*offset != 0 && *offset % kPageSize == 0);
  const auto index = static_cast<std::uint32_t>(*offset / kPageSize);
  if (!commit_through(index)) return std::nullopt;
  page_count_.raise_to(index + 1);
  header_->page_count.raise_to(index + 1);
  return offset;
}

void Writer::write_command(std::span<const char* const> arguments) {
  constexpr std::size_t kRoom = kPageSize - sizeof(CommandRecord);
  auto* command = Appender().append<CommandRecord>(*this, Need::kOrdinary, kRoom);
  if (command == nullptr) return;
  TextWriter text({tail_of<char>(*command), kRoom});
  for (const char* argument : arguments) {
    text << argument << '\0';
    if (text.truncated()) break;
    ++command->argument_count;
  }
  command->truncated = text.truncated();
  publish(*command);
}

bool Writer::commit_through(std::uint32_t page) {
  for (std::uint32_t next = committed_pages_.get(); next <= page; ++next) {
    std::byte* address = region_.at(next * kPageSize);
    // A page that is not mapped yet is committed by whoever takes it.
    if (address == nullptr) return true;
    if (!sys::commit_page(address)) return false;
    committed_pages_.raise_to(next + 1);
  }
  return true;
}

}  // namespace memwatch::ledger
