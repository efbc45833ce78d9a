#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <stdexcept>

#include "base/system.h"
#include "formats/json/json.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr std::uint64_t kLargestReport = kGiB;

void check_size(std::uint64_t bytes) {
  if (bytes > kLargestReport)
    throw std::invalid_argument("it is over " + size_text(kLargestReport));
}

std::string read_text(int descriptor) {
  struct stat status{};
  if (descriptor < 0 || fstat(descriptor, &status) != 0)
    throw std::invalid_argument(std::strerror(errno));
  if (S_ISDIR(status.st_mode)) throw std::invalid_argument("it is a folder");
  check_size(status.st_size);
  std::string text;
  text.reserve(status.st_size);
  for (std::array<char, 64 * kKiB> chunk{};;) {
    const ssize_t size = read(descriptor, chunk.data(), chunk.size());
    if (size == 0) return text;
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) throw std::invalid_argument(std::strerror(errno));
    check_size(text.size() + size);
    text.append(chunk.data(), size);
  }
}

}  // namespace

Report load_report(const std::string& path) {
  const bool is_input = path == "-";
  const auto refusal = [&](std::string_view cause) {
    return std::runtime_error(printable(fmt::format("cannot read the report {}: {}",
                                                    is_input ? "on standard input" : path, cause)));
  };
  try {
    const sys::Descriptor file(is_input ? dup(STDIN_FILENO)
                                        : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return read_report(read_text(file.get()));
  } catch (const std::bad_alloc&) {
    throw refusal("there is not enough memory");
  } catch (const std::exception& error) {
    throw refusal(error.what());
  }
}

}  // namespace memwatch::report
