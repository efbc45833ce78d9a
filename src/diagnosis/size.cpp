#include "diagnosis/failure_rules.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr std::int64_t kWrap = std::int64_t{1} << 32;

bool is_negative_int32(std::int64_t value) { return value < 0 && value >= INT32_MIN; }

std::string exact_size(std::uint64_t bytes) {
  return fmt::format("{} bytes ({})", bytes, size_text(bytes));
}

std::string intended(std::int64_t wrapped, std::uint64_t factor) {
  const ledger::Request request{static_cast<std::uint64_t>(wrapped + kWrap), factor};
  if (request.overflows()) return {};
  return fmt::format("if a 32-bit int overflowed, the intended size was {}",
                     exact_size(request.bytes()));
}

std::vector<std::string> explain_product(const ledger::Request& request) {
  for (const auto& [suspect, other] :
       {std::pair(request.count, request.size), {request.size, request.count}}) {
    const auto value = static_cast<std::int64_t>(suspect);
    if (value >= 0) continue;
    return {fmt::format("one factor is {} converted to size_t", value),
            is_negative_int32(value) ? intended(value, other) : ""};
  }
  return {fmt::format("{} times {} does not fit in size_t", request.count, request.size)};
}

std::vector<std::string> explain_negative(std::int64_t value) {
  std::vector cause = {fmt::format("this is {} converted to size_t", value)};
  if (is_negative_int32(value)) {
    cause.push_back(intended(value, 1));
    constexpr std::int64_t kFewBytes = 4096;
    if (value > -kFewBytes)
      cause.emplace_back("so small a value is more often an error code or a subtraction");
    return cause;
  }
  // A negative count that was widened before it was multiplied. Several element sizes may fit, so
  // the commonest come first.
  for (const std::int64_t element : {4, 8, 2, 16, 12, 24, 32, 64}) {
    if (value % element != 0 || !is_negative_int32(value / element)) continue;
    cause.push_back(
        fmt::format("that could be {} elements of {} bytes;", value / element, element));
    cause.push_back(intended(value / element, element));
    break;
  }
  return cause;
}

}  // namespace

std::optional<Diagnosis> diagnose_size_bug(const ledger::Request& request) {
  if (!request.is_negative()) return std::nullopt;
  auto cause = request.overflows() ? explain_product(request)
                                   : explain_negative(static_cast<std::int64_t>(request.bytes()));
  std::erase(cause, "");
  cause[0].insert(0, "a wrong size, not a shortage: ");
  return Diagnosis{Verdict::kSizeBug, false, cause,
                   "compute the size in size_t or int64_t, and check it for a negative value"};
}

std::optional<Diagnosis> diagnose_too_large(std::uint64_t bytes, std::uint64_t capacity,
                                            std::string_view whole) {
  if (capacity == 0 || bytes <= capacity) return std::nullopt;
  const double ratio = static_cast<double>(bytes) / static_cast<double>(capacity);
  const std::string times = ratio < 1.1   ? "more than"
                            : ratio < 100 ? fmt::format("{:.1f} times", ratio)
                                          : count_text(bytes / capacity) + " times";
  return Diagnosis{
      Verdict::kTooLarge,
      true,
      {fmt::format("the request alone is {} {} ({})", times, whole, size_text(capacity))},
      "freeing memory cannot help: check the shape or count behind this size, or work in pieces"};
}

}  // namespace memwatch::report
