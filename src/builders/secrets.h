#pragma once

#include <string>
#include <vector>

namespace memwatch::report {

// Reports end up in shared logs, so the values of --password, --token, API_KEY=... and the like,
// and the passwords in URLs, are replaced by "***".
std::vector<std::string> without_secrets(std::vector<std::string> command);

}  // namespace memwatch::report
