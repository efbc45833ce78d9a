// The calling thread's Python frames. They cannot change while it is in a hook, with the GIL or
// without, so they are simply read; between allocations nothing is paid.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "python/function_records.h"
#include "python/interpreter.h"
#include "unwind/stack_walker.h"

namespace memwatch::python {

// One per thread. It keeps the last allocation's frames, so that only those that changed since are
// examined. All but refresh() describe the frames of the last refresh(), in the same hook.
class PythonStack {
 public:
  // False when the thread is running no Python code.
  bool refresh(const Interpreter& interpreter);

  // Before another thread takes over: the code of the last frames may be long gone by then.
  void forget() { depth_ = 0; }

  // Equal for equal frames, wherever their code objects lie.
  [[nodiscard]] std::uint64_t identity() const { return innermost().identity; }

  // Where the innermost frame is, which mostly decides the native frames inside it.
  [[nodiscard]] std::uint64_t position() const { return innermost().instruction << 24; }

  // Whether a library is being imported, with none of the user's code inside that import.
  [[nodiscard]] bool is_importing() const { return innermost().import_depth != 0; }

  // The frames from the start of that import outwards, and a place to keep their site.
  ledger::Stack import_stack();
  ledger::SiteId& import_site() { return slots_[innermost().import_depth - 1].import_site; }

  // Both kinds of frame in call order. Python frames beyond the native walk's end come last.
  ledger::Stack interleave(const unwind::Walk& native);

  // Copies the names of the last stack's functions into the ledger. False when there is no room.
  bool write_functions(ledger::Writer& writer, ledger::Appender& records, Need need);

 private:
  static constexpr std::size_t kMostRead = 512;
  static constexpr unsigned kLikelyDepthBits = 9;
  // Beyond the first limit only the user's frames are kept, so that deep recursion in a library
  // does not push them out.
  static constexpr std::size_t kAnyKept = 128;
  static constexpr std::size_t kMostKept = 160;
  static_assert(sizeof(ledger::SiteRecord) + (kMaxDepth + kMostKept) * sizeof(ledger::Frame) <=
                ledger::kPageSize);

  // Depths count from 1, the outermost frame.
  struct Slot {
    Address frame;
    Address code;
    Address instruction;
    std::uint64_t fingerprint;  // 0 for code that is taken to stay as it is.
    std::uint64_t names;        // A hash of the name, the path and any module being imported.
    std::uint64_t lines;  // A hash of the line table; for a library's, of its size and first line.
    std::uint64_t identity;  // Of this frame and those outside it.
    std::int32_t line;       // Negative until it is needed.
    ledger::SiteId import_site;
    std::uint16_t import_depth;  // Of the frame that began the import around this one, or 0.
    ledger::Origin origin;
    bool is_code;
    bool is_traceable;
    bool is_import_function;
    bool begins_import;
  };

  [[nodiscard]] const Slot& innermost() const { return slots_[depth_ - 1]; }
  [[nodiscard]] Address frame_at(std::size_t depth) const { return slots_[depth - 1].frame; }
  [[nodiscard]] const Layout& layout() const { return *interpreter_->layout; }

  std::size_t list_frames(Address top, std::size_t known_depth);
  [[nodiscard]] std::optional<std::size_t> count_unchanged(std::size_t depth) const;
  [[nodiscard, gnu::always_inline]] bool has_same_code(const Layout::Frame& at,
                                                       const Slot& slot) const;
  [[nodiscard]] std::uint64_t fingerprint_of(Address frame, const Slot& slot) const;
  [[nodiscard]] Address imported_module(Address frame, const Slot& slot) const;  // A str, or 0.
  [[nodiscard]] std::int64_t offset_of(Address frame, const Slot& slot) const;
  void read_code(std::size_t depth);
  void read_position(std::size_t depth);
  void keep(std::size_t depth);

  const Interpreter* interpreter_;
  Address activation_;
  std::size_t depth_;
  std::size_t evaluator_frame_bytes_;
  std::size_t kept_count_;
  std::size_t stack_size_;
  std::array<std::uint16_t, 1U << kLikelyDepthBits> likely_depths_;  // By a frame's address.
  std::array<Address, kMostRead> frames_;  // Scratch space; innermost first.
  std::array<std::uint16_t, kMostKept> kept_depths_;
  std::array<ledger::Frame, kMaxDepth + kMostKept> stack_;
  std::array<Slot, kMostRead> slots_;  // Outermost first.
  FunctionRecords functions_;
};

}  // namespace memwatch::python
