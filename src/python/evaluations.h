// Which native frame runs which Python frames. An evaluation is one call of the interpreter's loop;
// from 3.11 it runs a whole chain of Python-to-Python calls.
#pragma once

#include <cstddef>
#include <span>

#include "python/interpreter.h"
#include "unwind/stack_walker.h"

namespace memwatch::python {

// From 3.12, the frame that an evaluation keeps on the native stack, outside those that it runs.
inline bool is_shim(const Layout& layout, Address frame) {
  constexpr std::uint8_t kFirstShimOwner = 3;
  return layout.minor >= 12 && load<std::uint8_t>(frame + layout.frame.owner) >= kFirstShimOwner;
}

// Evaluations are recognised by what they keep on the native stack, not by their code's address:
// optimised builds scatter that code outside its symbol.
class Evaluations {
 public:
  // `frames` are innermost first. `frame_bytes` keeps the size of the loop's native frame.
  Evaluations(const Interpreter& interpreter, std::span<const Address> frames, Address activation,
              const unwind::Walk& native, std::size_t& frame_bytes)
      : interpreter_(interpreter),
        frames_(frames),
        activation_(activation),
        native_(native),
        frame_bytes_(frame_bytes) {
    find_next();
  }

  // How many of the remaining frames this native frame runs. Ask for each in turn, from 0.
  std::size_t take_frames_run_by(std::size_t native_index);

 private:
  void find_next();
  bool is_unmarked_evaluation(std::size_t native_index);

  const Interpreter& interpreter_;
  std::span<const Address> frames_;
  Address activation_;
  const unwind::Walk& native_;
  std::size_t& frame_bytes_;
  std::size_t next_count_ = 0;
  Address next_mark_ = 0;  // An address in the next evaluation's native frame.
};

}  // namespace memwatch::python
