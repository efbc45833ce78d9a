// Reads the model from parsed JSON by its field lists. Keys that no list has are ignored.
#pragma once

#include <chrono>
#include <cstring>
#include <ctime>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "formats/json/fields.h"
#include "formats/json/parser.h"
#include "naming/pass_through.h"

namespace memwatch::report {

// One value of the document, and the way to it. Throws std::invalid_argument, naming the key.
class JsonReader {
 public:
  struct Store {
    // A report repeats each frame thousands of times, and its stacks share them as a run's do.
    std::unordered_map<Json, std::shared_ptr<const Frame>> frames;
    // Those that were read ahead. Each left its place here as a binary value, which no text gives.
    std::vector<Site> sites;
  };

  JsonReader(const Json& json, Store& store, const JsonReader* parent = nullptr,
             std::string_view key = {}, std::size_t index = 0)
      : json_(json), store_(store), parent_(parent), key_(key), index_(index) {}

  // See fields.h.
  void operator()(std::string_view key, auto& value) const {
    const auto found = json_.find(key);
    if (found == json_.end()) JsonReader(json_, store_, this, key).refuse("is missing");
    JsonReader(*found, store_, this, key).read(value);
  }
  void optional(std::string_view key, auto& value, bool /*written*/ = false) const {
    if (const auto found = json_.find(key); found != json_.end())
      JsonReader(*found, store_, this, key).read(value);
  }
  [[nodiscard]] bool has(std::string_view key, bool /*written*/) const {
    return json_.contains(key);
  }
  static void derived(std::string_view /*key*/, const auto& /*value*/) {}

  template <class Value>
  void read(Value& value) const {
    if constexpr (std::same_as<Value, bool>) {
      require(json_.is_boolean());
      json_.get_to(value);
    } else if constexpr (std::is_integral_v<Value>) {
      require(json_.is_number_unsigned()
                  ? std::in_range<Value>(json_.get<std::uint64_t>())
                  : json_.is_number_integer() && std::in_range<Value>(json_.get<std::int64_t>()));
      json_.get_to(value);
    } else if constexpr (std::is_enum_v<Value>) {
      const auto* found = std::ranges::find(kNames<Value>, text());
      require(found != kNames<Value>.end());
      value = static_cast<Value>(found - kNames<Value>.begin());
    } else {
      require(json_.is_object());
      fields(*this, value);
    }
  }

  void read(std::string& value) const { value = text(); }

  void read(double& seconds) const {
    require(json_.is_number() && json_.get<double>() >= 0 && json_.get<double>() <= 0x1p64);
    json_.get_to(seconds);
  }

  void read(std::chrono::duration<double>& duration) const {
    double seconds = 0;
    read(seconds);
    duration = std::chrono::duration<double>(seconds);
  }

  void read(std::chrono::system_clock::time_point& time) const {
    using std::chrono::system_clock;
    std::tm parts{};
    // Tools that know dates may write it back in any form of RFC 3339.
    const char* rest = strptime(text().c_str(), "%F", &parts);
    if (rest != nullptr) rest = strptime(rest + std::strspn(rest, "Tt "), "%T", &parts);
    if (rest != nullptr) strptime(rest + std::strspn(rest, ".0123456789"), "%z", &parts);
    const long offset = parts.tm_gmtoff;
    const std::time_t seconds = timegm(&parts) - offset;
    if (rest == nullptr || seconds < 0 ||
        seconds >= system_clock::to_time_t(system_clock::time_point::max()))
      refuse("is not a time");
    time = system_clock::from_time_t(seconds);
  }

  void read(Space& space) const {
    const std::optional named = space_named(text());
    require(named.has_value());
    space = named.value_or(space);
  }

  void read(Site& site) const {
    if (json_.is_binary()) {
      site = std::move(store_.sites[json_.get_binary().subtype()]);
    } else {
      read<Site>(site);
    }
  }

  void read(std::shared_ptr<const Frame>& shared) const {
    auto& known = store_.frames[json_];
    if (known == nullptr) {
      Frame frame;
      read(frame);
      classify(frame);
      known = std::make_shared<const Frame>(std::move(frame));
    }
    shared = known;
  }

  template <class Value>
  void read(std::optional<Value>& value) const {
    if (!json_.is_null()) read(value.emplace());
  }

  template <class Element>
  void read(std::vector<Element>& elements) const {
    require(json_.is_array());
    // No room is reserved by the array's size: its elements may be no more than a digit each.
    for (const Json& element : json_) {
      const JsonReader reader(element, store_, this, {}, elements.size());
      reader.read(elements.emplace_back());
    }
    elements.shrink_to_fit();
  }

  template <class Key, class Value>
  void read(std::map<Key, Value>& map) const {
    require(json_.is_object());
    for (const auto& [name, value] : json_.get_ref<const Json::object_t&>()) {
      Key key{};
      JsonReader(Json(name), store_, parent_, key_).read(key);
      JsonReader(value, store_, this, name).read(map[key]);
    }
  }

 private:
  [[nodiscard]] const std::string& text() const {
    require(json_.is_string());
    return json_.get_ref<const std::string&>();
  }

  void require(bool holds) const {
    if (holds) return;
    refuse("cannot be " + (json_.is_structured() ? fmt::format("an {}", json_.type_name())
                                                 : shortened(json_.dump(), kLongestQuote)));
  }

  // As jq writes it: ".processes[0].sites".
  [[nodiscard]] std::string path() const {
    if (parent_ == nullptr) return {};
    if (parent_->json_.is_array()) return fmt::format("{}[{}]", parent_->path(), index_);
    return fmt::format("{}.{}", parent_->path(), shortened(std::string(key_), kLongestQuote));
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    const bool is_member = parent_ != nullptr && parent_->json_.is_object();
    const std::string owner = is_member ? parent_->path() : "";
    throw std::invalid_argument(fmt::format(
        "it is damaged: {}{} {}", owner.empty() ? "" : "in " + owner + ", ",
        is_member ? '"' + shortened(std::string(key_), kLongestQuote) + '"' : path(), fault));
  }

  static constexpr std::size_t kLongestQuote = 40;

  const Json& json_;
  Store& store_;
  const JsonReader* parent_;
  std::string_view key_;  // In an object,
  std::size_t index_;     // or in an array.
};

}  // namespace memwatch::report
