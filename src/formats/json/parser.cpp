#include "formats/json/parser.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "model/text.h"

namespace memwatch::report {
namespace {

// Reports nest 8 deep. The parser would follow any depth, and copying the result recurses.
constexpr std::size_t kDeepest = 64;
// Not counting those that the visitor took. This many need about 1 GiB.
constexpr std::size_t kMostValues = 16'000'000;

// The library's own builder copies an ordered object whenever it grows, and searches it for each
// new key. This one keeps the members of open containers on a stack, and moves them once.
class TreeBuilder final : public Json::json_sax_t {
 public:
  TreeBuilder(std::string_view text, const JsonVisitor& visit) : text_(text), visit_(visit) {}

  Json take_tree() { return std::move(members_.back().second); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }

  // Tools that hold numbers as doubles write whole ones as 7.0 or 1.8446744073709552e+19.
  bool number_float(double value, const std::string& /*written*/) override {
    constexpr double kPastLargest = 0x1p64;
    if (value != std::floor(value) || value > kPastLargest || value < -0x1p63) return add(value);
    if (value < 0) return add(static_cast<std::int64_t>(value));
    return add(value == kPastLargest ? UINT64_MAX : static_cast<std::uint64_t>(value));
  }

  bool key(std::string& name) override {
    path_.back() = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }

  bool end_object() override {
    Json::object_t object;
    object.reserve(members_.size() - open_.back().first_member);
    for (auto& [name, value] : std::span(members_).subspan(open_.back().first_member))
      object.emplace_back(std::move(name), std::move(value));
    return close(std::move(object));
  }

  bool end_array() override {
    Json::array_t array;
    array.reserve(members_.size() - open_.back().first_member);
    for (auto& member : std::span(members_).subspan(open_.back().first_member))
      array.push_back(std::move(member.second));
    return close(std::move(array));
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    const std::string place = fmt::format(
        "line {}, byte {}", 1 + std::ranges::count(text_.substr(0, byte - 1), '\n'), byte);
    if (open_.empty() && !members_.empty() && members_[0].second.is_object())
      throw std::invalid_argument(fmt::format("other text follows its end (at {})", place));
    if (byte > text_.size()) throw std::invalid_argument("it is cut short");
    throw std::invalid_argument(fmt::format("it is not JSON in UTF-8 (at {})", place));
  }

 private:
  struct Container {
    std::size_t first_member;
    std::size_t values_before;
  };

  [[nodiscard]] std::string_view key() const {
    return path_.empty() ? std::string_view() : path_.back();
  }

  bool open() {
    if (open_.size() == kDeepest) throw std::invalid_argument("it nests too deeply to be a report");
    open_.push_back({members_.size(), values_});
    path_.emplace_back();
    return true;
  }

  bool close(Json container) {
    const Container closed = open_.back();
    members_.resize(closed.first_member);
    open_.pop_back();
    path_.pop_back();
    add(std::move(container));
    if (members_.back().second.is_primitive()) values_ = closed.values_before + 1;
    return true;
  }

  bool add(Json value) {
    if (++values_ > kMostValues)
      throw std::invalid_argument("it holds too many values to be a report");
    if (path_.size() == 1 || value.is_object()) visit_(path_, value);
    members_.emplace_back(key(), std::move(value));
    return true;
  }

  std::string_view text_;
  const JsonVisitor& visit_;
  std::vector<std::pair<std::string, Json>> members_;
  std::vector<Container> open_;
  std::vector<std::string> path_;
  std::size_t values_ = 0;
};

}  // namespace

Json parse_report_json(std::string_view text, const JsonVisitor& visit) {
  TreeBuilder builder(text, visit);
  Json::sax_parse(text, &builder);
  return builder.take_tree();
}

}  // namespace memwatch::report
