// Where each supported CPython keeps what a traceback needs. Offsets are in bytes, on 64 bits.
#pragma once

#include <cstdint>
#include <span>

namespace memwatch::python {

struct Layout {
  using Offset = std::uint16_t;

  int minor;  // Of Python 3.

  // Every object starts with a header that ends in its type: 16 bytes, or 32 when free-threaded.
  Offset header;

  struct Thread {
    Offset top_frame;     // 0 where the top frame is in the activation.
    Offset activation;    // A CFrame, on the native stack of the innermost evaluation.
    Offset its_frame;     // In an activation.
    Offset its_previous;  // In an activation.
  } thread;

  struct Frame {
    Offset previous;
    Offset code;
    Offset instruction;
    Offset locals;
    Offset owner;
    Offset is_entry;
    Offset bytecode_copy;
    Offset type_size;
  } frame;

  struct Code {
    Offset path;
    Offset name;
    Offset first_line;
    Offset line_table;
    Offset first_traceable;
    Offset bytecode_copies;  // One for each thread, in free-threaded 3.14.
    Offset type_size;        // From 3.11, also where the bytecode starts.
  } code;

  struct String {
    Offset ascii_data;
    Offset other_data;
    std::uint8_t kind_shift;  // Of the bit fields kind:3, compact:1 and ascii:1.
  } string;

  // Before 3.11 a frame is an object with an instruction index, and has an evaluation to itself.
  [[nodiscard]] bool has_frame_objects() const { return minor < 11; }
};

std::span<const Layout> known_layouts();

}  // namespace memwatch::python
