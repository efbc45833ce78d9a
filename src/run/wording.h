// The lines that the watcher prints and that the library prints when it is alone.
#pragma once

#include <string_view>

#include "base/text_buffer.h"
#include "ledger/event_record.h"
#include "ledger/layout.h"
#include "ledger/reader.h"

namespace memwatch::run {

inline constexpr std::size_t kLabelWidth = 10;
inline constexpr std::size_t kColumnWidth = 11;
inline constexpr std::size_t kCountWidth = 15;

// "train[901]: malloc failed: 4194304 bytes (4.00 MiB): ENOMEM (12, Cannot ...)", or with
// an error code of 0, "train[901]: large malloc: ...". No line end.
void write_headline(TextWriter& out, std::string_view process, int pid, std::string_view call,
                    const ledger::Request& request, const ledger::Error& error);

// The table of current, peak, allocated and freed bytes.
void write_usage_heading(TextWriter& out, std::string_view live_title = "current");
void write_usage_total(TextWriter& out, std::string_view space, const ledger::SpaceUsage& usage);
void write_usage_rows(TextWriter& out, std::string_view space, const ledger::SpaceUsage& usage);

void write_column(TextWriter& out, const auto& value, std::size_t width = kColumnWidth) {
  TextBuffer<32> cell;
  cell << ' ' << value;
  out.right_aligned(cell.view(), width);
}

}  // namespace memwatch::run
