#include "hooks/cuda/pins.h"

#include <algorithm>
#include <span>

namespace memwatch::hooks::cuda {
namespace {

// A segment, a tensor, or the tensors of one site.
struct Extent {
  std::uint64_t start;
  std::uint64_t bytes;
  std::uint64_t idle_bytes;
  std::uint32_t tensors;
  ledger::SiteId site;
};

// The wanted holdings, in memory from the kernel. Empty if there is none to be had.
class Extents {
 public:
  Extents(HoldingTable& table, const auto& wanted) {
    table.for_each([&](const Holding& entry) { capacity_ += wanted(entry) ? 1 : 0; });
    if (capacity_ != 0) first_ = reinterpret_cast<Extent*>(sys::map_private(mapped_bytes()));
    if (first_ == nullptr) return;
    table.for_each([&](const Holding& entry) {
      if (count_ == capacity_ || !wanted(entry)) return;
      first_[count_++] = {entry.id.get(), entry.bytes.get(), 0, 0, entry.site.get()};
    });
  }
  ~Extents() {
    if (first_ != nullptr) sys::unmap(first_, mapped_bytes());
  }
  Extents(const Extents&) = delete;
  Extents& operator=(const Extents&) = delete;

  [[nodiscard]] std::span<Extent> all() const { return {first_, count_}; }

 private:
  [[nodiscard]] std::size_t mapped_bytes() const { return capacity_ * sizeof(Extent); }

  Extent* first_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
};

// Calls visit(segment, shared bytes). With expandable segments, a tensor lies across several.
void for_each_under(std::span<Extent> segments, const Extent& tensor, const auto& visit) {
  const auto end_of = [](const Extent& extent) { return extent.start + extent.bytes; };
  for (auto segment = std::ranges::upper_bound(segments, tensor.start, {}, end_of);
       segment != segments.end() && segment->start < end_of(tensor); ++segment) {
    visit(*segment,
          std::min(end_of(*segment), end_of(tensor)) - std::max(segment->start, tensor.start));
  }
}

void share_idle_bytes(std::span<Extent> segments, std::span<Extent> tensors) {
  std::ranges::sort(segments, {}, &Extent::start);
  for (Extent& segment : segments) segment.idle_bytes = segment.bytes;
  for (const Extent& tensor : tensors) {
    for_each_under(segments, tensor, [](Extent& segment, std::uint64_t shared) {
      segment.idle_bytes -= std::min(shared, segment.idle_bytes);
      ++segment.tensors;
    });
  }
  for (Extent& tensor : tensors) {
    for_each_under(segments, tensor, [&](const Extent& segment, std::uint64_t /*shared*/) {
      tensor.idle_bytes += segment.idle_bytes / segment.tensors;
    });
  }
}

// In place. Tensors that pin nothing are left out.
std::span<Extent> sum_by_site(std::span<Extent> tensors) {
  std::ranges::sort(tensors, {}, &Extent::site);
  std::size_t sites = 0;
  for (const Extent tensor : tensors) {
    if (tensor.idle_bytes == 0) continue;
    if (sites == 0 || tensors[sites - 1].site != tensor.site) {
      tensors[sites++] = {0, 0, 0, 0, tensor.site};
    }
    Extent& sum = tensors[sites - 1];
    sum.bytes += tensor.bytes;
    sum.idle_bytes += tensor.idle_bytes;
    ++sum.tensors;
  }
  return tensors.first(sites);
}

}  // namespace

void find_pins(HoldingTable& table, Space device, ledger::DeviceFacts& facts) {
  const Extents segments(table, [&](const Holding& entry) {
    const Kind kind = entry.kind();
    return (kind == Kind::kAddress || kind == Kind::kMapping) && entry.is_segment.get() &&
           entry.space.get() == device;
  });
  const Extents tensors(table, [&](const Holding& entry) {
    return entry.kind() == Kind::kTensor && entry.space.get() == cache_in(device);
  });
  share_idle_bytes(segments.all(), tensors.all());
  const std::span<Extent> sites = sum_by_site(tensors.all());
  std::ranges::sort(sites, std::greater(), &Extent::idle_bytes);
  for (std::size_t index = 0; index < facts.pins.size(); ++index) {
    const Extent site = index < sites.size() ? sites[index] : Extent{};
    ledger::DeviceFacts::Pin& pin = facts.pins[index];
    pin.site.set(site.site);
    pin.blocks.set(site.tensors);
    pin.block_bytes.set(site.bytes);
    pin.idle_bytes.set(site.idle_bytes);
  }
}

}  // namespace memwatch::hooks::cuda
