#include "python/python_stack.h"

#include <algorithm>

#include "base/hash.h"
#include "python/evaluations.h"
#include "python/line_table.h"

namespace memwatch::python {
namespace {

using ledger::Origin;

// The function in importlib that every import of a new module goes through. Its first local
// variable is the module's name.
constexpr std::string_view kImportFunction = "_find_and_load";
constexpr std::string_view kImportPath = "<frozen importlib._bootstrap>";

constexpr std::uint8_t kOwnedByGenerator = 1;

std::uint64_t shape_of(const Code& code) {
  return hash_step(code.line_table().size(), code.first_line());
}

Address instruction_mask_of(const Layout& layout) {
  return layout.has_frame_objects() ? UINT32_MAX : UINTPTR_MAX;
}

ledger::FunctionId function_id(std::uint64_t names) {
  return hash_step(names, 0) >> (64 - ledger::kFunctionIdBits);
}

}  // namespace

bool PythonStack::refresh(const Interpreter& interpreter) {
  const std::size_t known_depth = interpreter_ == &interpreter ? depth_ : 0;
  interpreter_ = &interpreter;
  const Layout::Frame at = layout().frame;
  const Interpreter::Thread thread = interpreter.this_thread();
  activation_ = thread.activation;
  const std::size_t unchanged = list_frames(thread.top_frame, known_depth);

  bool changed = false;
  for (std::size_t depth = unchanged + 1; depth <= depth_; ++depth) {
    Slot& slot = slots_[depth - 1];
    const Address instruction = load(slot.frame + at.instruction) & instruction_mask_of(layout());
    const bool same_code = depth <= known_depth && has_same_code(at, slot);
    if (same_code && !changed && slot.instruction == instruction) continue;
    changed = true;
    // Whether importlib's frame begins an import depends on the frames outside it.
    if (!same_code || slot.is_import_function) read_code(depth);
    if (!same_code || slot.instruction != instruction) slot.line = -1;
    slot.instruction = instruction;
    read_position(depth);
  }
  return depth_ != 0;
}

// Follows the links only as far as a frame of the last time. Returns how many of the outer frames
// are certainly as they were.
std::size_t PythonStack::list_frames(Address top, std::size_t known_depth) {
  const auto depth_of = [&](Address frame) -> std::uint16_t& {
    return likely_depths_[frame * kHashMultiplier >> (64 - kLikelyDepthBits)];
  };
  std::optional<std::size_t> unchanged;
  std::size_t fresh = 0;
  depth_ = 0;
  for (Address frame = top; frame != 0 && fresh < kMostRead;
       frame = load(frame + layout().frame.previous)) {
    const std::size_t depth = depth_of(frame);
    if (depth - 1 < known_depth && frame_at(depth) == frame && depth + fresh <= kMostRead) {
      unchanged = count_unchanged(depth);
      if (unchanged) {
        depth_ = depth;
        break;
      }
      known_depth = 0;
    }
    frames_[fresh++] = frame;
  }
  while (fresh > 0) {
    slots_[depth_++].frame = frames_[--fresh];
    depth_of(frames_[fresh]) = static_cast<std::uint16_t>(depth_);
  }
  return unchanged.value_or(0);
}

// From a frame that is live. None unless it still has the same callers. Each is known to be live
// before it is read, yet no load waits for another.
std::optional<std::size_t> PythonStack::count_unchanged(std::size_t depth) const {
  const Layout::Frame at = layout().frame;
  const Address instruction_mask = instruction_mask_of(layout());
  std::size_t unchanged = depth;
  for (; depth > 0; --depth) {
    const Slot& slot = slots_[depth - 1];
    if ((load(slot.frame + at.instruction) & instruction_mask) != slot.instruction ||
        !has_same_code(at, slot)) [[unlikely]] {
      unchanged = depth - 1;
    }
    if (load(slot.frame + at.previous) != (depth == 1 ? 0 : frame_at(depth - 1))) return {};
  }
  return unchanged;
}

inline bool PythonStack::has_same_code(const Layout::Frame& at, const Slot& slot) const {
  return slot.code == load_reference(slot.frame + at.code) &&
         (slot.fingerprint == 0 || slot.fingerprint == fingerprint_of(slot.frame, slot));
}

// A code object can be freed and another made at its address between two allocations of a thread.
// Not so a library's: loading one allocates. For other code the contents are checked every time.
std::uint64_t PythonStack::fingerprint_of(Address frame, const Slot& slot) const {
  constexpr std::size_t kTableBytes = 32;
  const Layout& at = layout();
  if (type_of(at, slot.code) != interpreter_->code_type) return 0;
  if (slot.begins_import) [[unlikely]] {
    const Address module = imported_module(frame, slot);
    return (module == 0 ? 0 : String(at, module).hash(0)) | 1;
  }
  const Code code(at, slot.code);
  const Bytes table = code.line_table();
  const std::uint64_t names = mix(quick_hash(at, load(slot.code + at.code.name)),
                                  quick_hash(at, load(slot.code + at.code.path)));
  const auto table_end =
      reinterpret_cast<Address>(table.data()) + std::min(table.size(), kTableBytes);
  return (names + hash_before(table_end) + shape_of(code)) | 1;
}

Address PythonStack::imported_module(Address frame, const Slot& slot) const {
  if (!slot.begins_import) return 0;
  const Address name = load_reference(frame + layout().frame.locals);
  const Address string_type = type_of(layout(), load(slot.code + layout().code.name));
  return name != 0 && type_of(layout(), name) == string_type ? name : 0;
}

std::int64_t PythonStack::offset_of(Address frame, const Slot& slot) const {
  const Layout& at = layout();
  if (at.has_frame_objects()) {
    return std::int64_t{static_cast<std::int32_t>(slot.instruction)} * (at.minor == 9 ? 1 : 2);
  }
  Address bytecode = slot.code + at.code.type_size;
  if (const int copy = at.frame.bytecode_copy == 0 ? 0 : load<int>(frame + at.frame.bytecode_copy);
      copy > 0) {
    // The array's size comes before its entries.
    bytecode = load(load(slot.code + at.code.bytecode_copies) + (copy + 1) * arch::kWord);
  }
  return static_cast<std::int64_t>(slot.instruction - bytecode);
}

void PythonStack::read_code(std::size_t depth) {
  const Address frame = frame_at(depth);
  const Address code_address = load_reference(frame + layout().frame.code);
  Slot& slot = slots_[depth - 1];
  slot = {};
  slot.frame = frame;
  slot.code = code_address;
  slot.line = -1;
  slot.is_code = !is_shim(layout(), frame) && code_address != 0 &&
                 type_of(layout(), code_address) == interpreter_->code_type;
  if (!slot.is_code) return;

  const Code code(layout(), code_address);
  const String name = code.name();
  const String path = code.path();
  const std::uint64_t path_hash = path.hash(0);
  slot.origin = functions_.origin_of(path, path_hash);
  slot.names = name.hash(path_hash);
  slot.lines = shape_of(code);
  slot.is_import_function = name.equals(kImportFunction) && path.equals(kImportPath);
  slot.begins_import =
      slot.is_import_function && (depth == 1 || slots_[depth - 2].import_depth == 0);
  if (const Address module = imported_module(frame, slot)) {
    slot.names = String(layout(), module).hash(slot.names);
  }
  if (slot.begins_import || slot.origin == Origin::kUser || slot.origin == Origin::kPathless) {
    slot.fingerprint = fingerprint_of(frame, slot);
    slot.lines = hash_of(code.line_table(), slot.lines);
  }
}

void PythonStack::read_position(std::size_t depth) {
  const Address frame = frame_at(depth);
  Slot& slot = slots_[depth - 1];
  slot.identity = depth == 1 ? 0 : slots_[depth - 2].identity;
  slot.import_depth = depth == 1 ? 0 : slots_[depth - 2].import_depth;
  slot.import_site = ledger::kNoSite;
  slot.is_traceable = false;
  if (!slot.is_code) return;

  // As in a traceback, a frame that is still being set up does not count.
  const std::int64_t offset = offset_of(frame, slot);
  slot.is_traceable =
      layout().has_frame_objects() ||
      offset >= std::int64_t{2} * load<int>(slot.code + layout().code.first_traceable) ||
      load<std::uint8_t>(frame + layout().frame.owner) == kOwnedByGenerator;
  if (!slot.is_traceable) return;

  if (slot.origin == Origin::kUser) slot.import_depth = 0;
  if (slot.begins_import) slot.import_depth = depth;
  slot.identity = hash_step(hash_step(slot.identity, slot.names + slot.lines), offset);
}

void PythonStack::keep(std::size_t depth) {
  Slot& slot = slots_[depth - 1];
  const std::size_t most =
      slot.origin == Origin::kUser || slot.begins_import ? kMostKept : kAnyKept;
  if (!slot.is_traceable || kept_count_ >= most) return;
  if (slot.line < 0) {
    const Code code(layout(), slot.code);
    slot.line = static_cast<std::int32_t>(line_at(
        layout().minor, code.line_table(), code.first_line(), offset_of(frame_at(depth), slot)));
  }
  kept_depths_[kept_count_++] = depth;
  stack_[stack_size_++] = ledger::python_frame(function_id(slot.names), slot.line);
}

ledger::Stack PythonStack::import_stack() {
  kept_count_ = stack_size_ = 0;
  for (std::size_t depth = innermost().import_depth; depth > 0; --depth) keep(depth);
  return {stack_.data(), stack_size_};
}

ledger::Stack PythonStack::interleave(const unwind::Walk& native) {
  kept_count_ = stack_size_ = 0;
  for (std::size_t index = 0; index < depth_; ++index) frames_[index] = frame_at(depth_ - index);
  Evaluations evaluations(*interpreter_, {frames_.data(), depth_}, activation_, native,
                          evaluator_frame_bytes_);
  std::size_t depth = depth_;
  for (std::size_t index = 0; index < native.stack.size(); ++index) {
    for (std::size_t count = evaluations.take_frames_run_by(index); count > 0; --count) {
      keep(depth--);
    }
    stack_[stack_size_++] = native.stack[index];
  }
  while (depth > 0) keep(depth--);
  return {stack_.data(), stack_size_};
}

bool PythonStack::write_functions(ledger::Writer& writer, ledger::Appender& records, Need need) {
  return std::ranges::all_of(std::span(kept_depths_).first(kept_count_), [&](std::size_t depth) {
    const Slot& slot = slots_[depth - 1];
    const Address module = imported_module(frame_at(depth), slot);
    return functions_.write({function_id(slot.names), Code(layout(), slot.code),
                             module == 0 ? std::nullopt : std::optional(String(layout(), module))},
                            writer, records, need);
  });
}

}  // namespace memwatch::python
