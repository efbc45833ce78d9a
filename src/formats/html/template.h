#pragma once

#include <string_view>

namespace memwatch::report {

// page.html with its style and scripts inlined. Defined in a file that `embed` writes.
std::string_view page_template();

}  // namespace memwatch::report
