#include "run/wording.h"

#include "base/units.h"

namespace memwatch::run {
namespace {

void write_label(TextWriter& out, std::string_view indent, std::string_view label) {
  out << indent << label;
  out.right_aligned("", kLabelWidth - std::min(kLabelWidth, indent.size() + label.size()));
}

void write_usage_row(TextWriter& out, std::string_view indent, std::string_view label,
                     const ledger::Usage& usage) {
  write_label(out, indent, label);
  for (const std::uint64_t bytes :
       {usage.live_bytes, usage.peak_bytes, usage.allocated_bytes, usage.freed_bytes}) {
    write_column(out, Bytes{bytes});
  }
  write_column(out, Count{usage.allocations}, kCountWidth);
  out << '\n';
}

}  // namespace

void write_headline(TextWriter& out, std::string_view process, int pid, std::string_view call,
                    const ledger::Request& request, const ledger::Error& error) {
  out << Printable{process} << '[' << pid << "]: ";
  if (error.code == 0) {
    out << "large " << Printable{call} << ": ";
  } else {
    out << Printable{call} << " failed: ";
  }
  // Creating a context, for one, asks for no size.
  const bool has_size = request.bytes() != 0 || error.code == 0;
  if (request.overflows()) {
    out << request.count << " x " << request.size << " bytes (over " << Bytes{UINT64_MAX} << ')';
  } else if (has_size) {
    out << request.bytes() << " bytes (" << Bytes{request.bytes()} << ')';
  }
  if (error.code != 0) {
    out << (has_size ? ": " : "") << Printable{error.name} << " (" << error.code << ", "
        << Printable{error.text} << ')';
  }
}

void write_usage_heading(TextWriter& out, std::string_view live_title) {
  write_label(out, "", "");
  write_column(out, live_title);
  for (const std::string_view title : {"peak", "allocated", "freed"}) {
    write_column(out, title);
  }
  write_column(out, "allocations", kCountWidth);
  out << '\n';
}

void write_usage_total(TextWriter& out, std::string_view space, const ledger::SpaceUsage& usage) {
  write_usage_row(out, "  ", space, usage.all);
}

void write_usage_rows(TextWriter& out, std::string_view space, const ledger::SpaceUsage& usage) {
  write_usage_total(out, space, usage);
  write_usage_row(out, "    ", "large", usage.large);
  write_usage_row(out, "    ", "small", usage.small);
}

}  // namespace memwatch::run
