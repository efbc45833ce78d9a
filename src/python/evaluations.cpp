#include "python/evaluations.h"

#include <algorithm>

namespace memwatch::python {

void Evaluations::find_next() {
  const Layout& layout = *interpreter_.layout;
  const auto last = std::ranges::find_if(frames_, [&](Address frame) {
    return layout.has_frame_objects() || is_shim(layout, frame) ||
           (layout.frame.is_entry != 0 && load<std::uint8_t>(frame + layout.frame.is_entry) != 0);
  });
  next_count_ = last == frames_.end() ? 0 : last - frames_.begin() + 1;
  next_mark_ = next_count_ != 0 && is_shim(layout, *last) ? *last : activation_;
}

// 3.9 leaves no mark. Outside the loop's symbol, its native frame has the same size as inside, and
// either that frame or its caller's has saved the Python frame's address.
bool Evaluations::is_unmarked_evaluation(std::size_t native_index) {
  const ledger::Frame frame = native_.stack[native_index];
  const std::span bottoms = native_.bottoms.subspan(native_index);
  const std::size_t bytes = bottoms[1] - bottoms[0];
  if (frame.address() - interpreter_.evaluator < interpreter_.evaluator_bytes) {
    frame_bytes_ = bytes;
    return true;
  }
  if (frame.module() != interpreter_.module || bytes != frame_bytes_ || bottoms.size() < 3 ||
      bottoms[2] - bottoms[0] > arch::kPageSize) {
    return false;
  }
  for (Address word = bottoms[0]; word < bottoms[2]; word += arch::kWord) {
    if (load(word) == frames_[0]) return true;
  }
  return false;
}

std::size_t Evaluations::take_frames_run_by(std::size_t native_index) {
  if (next_count_ == 0 || native_index + 1 >= native_.bottoms.size()) return 0;
  const Layout& layout = *interpreter_.layout;
  const bool runs_them = layout.minor == 9 ? is_unmarked_evaluation(native_index)
                                           : next_mark_ >= native_.bottoms[native_index] &&
                                                 next_mark_ < native_.bottoms[native_index + 1];
  if (!runs_them) return 0;
  const std::size_t count = next_count_;
  frames_ = frames_.subspan(count);
  if (next_mark_ == activation_ && activation_ != 0) {
    activation_ = load(activation_ + layout.thread.its_previous);
  }
  find_next();
  return count;
}

}  // namespace memwatch::python
