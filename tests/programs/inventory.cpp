// A small program that the tests edit and rebuild, as a change under review would.
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <vector>

namespace {

constexpr std::size_t kRecordBytes = std::size_t{256} * 1024;

std::size_t handle_request(const std::vector<char>& catalog, int number) {
  std::vector<char> request(kRecordBytes, static_cast<char>(number));
  std::vector<char> reply(kRecordBytes / 2);
  std::memcpy(reply.data(), catalog.data() + number, reply.size());
  return request.size() + reply.size();
}

}  // namespace

int main() {
  const std::vector<char> catalog(32 * kRecordBytes);
  std::size_t bytes = 0;
  for (int number = 0; number < 40; ++number) bytes += handle_request(catalog, number);
  std::printf("%zu bytes handled\n", bytes);
}
