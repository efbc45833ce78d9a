// Every member of the model survives JSON, and the schema knows every key.
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <typeinfo>

#include "catch.h"
#include "formats/json/json.h"
#include "formats/json/parser.h"

namespace memwatch::report {
namespace {

// Makes values by the members of their types, not by the field lists, so it also fills a member
// that no list has. One member can be given another value, with all else the same.
class Sampler {
 public:
  using Member = std::pair<std::string, std::size_t>;  // A type, and a place in it.

  explicit Sampler(unsigned seed, Member changed = {})
      : random_(seed), changed_(std::move(changed)) {}

  std::set<Member> members;

  Report report() {
    auto made = make<Report>();
    made.memory.try_emplace(Space::kHeap);
    return made;
  }

 private:
  // Converts to the type of whichever member it initialises.
  struct Any {
    Sampler& sampler;
    Member member;

    template <class Value>
    operator Value() const {
      sampler.members.insert(member);
      const int step = member == sampler.changed_ ? 1 : 0;
      sampler.shift_ += step;
      auto value = sampler.make<Value>();
      sampler.shift_ -= step;
      return value;
    }
  };

  template <class Value, std::size_t... Place>
  Value with_members() {
    if constexpr (requires(Any any) { Value{(void(Place), any)..., any}; }) {
      return with_members<Value, Place..., sizeof...(Place)>();
    } else {
      return Value{Any{*this, {typeid(Value).name(), Place}}...};
    }
  }

  template <class Value>
  Value make() {
    const std::size_t number = random_() % 1000 + 2 + shift_;
    if constexpr (std::same_as<Value, bool>) {
      return number % 2 == 0;
    } else if constexpr (std::same_as<Value, Space>) {
      return static_cast<Space>(number % kSpaceCount);
    } else if constexpr (std::same_as<Value, ledger::Origin>) {
      return {};
    } else if constexpr (std::is_enum_v<Value>) {
      return static_cast<Value>(number % kNames<Value>.size());
    } else if constexpr (std::same_as<Value, std::string>) {
      return "/\"text\" " + std::to_string(number);
    } else if constexpr (std::same_as<Value, std::chrono::system_clock::time_point>) {
      return Value(std::chrono::seconds(number));
    } else if constexpr (std::is_arithmetic_v<Value> || requires { typename Value::period; }) {
      return static_cast<Value>(number);
    } else if constexpr (requires { typename Value::element_type; }) {
      return std::make_shared<const Frame>(make<Frame>());
    } else if constexpr (requires { typename Value::mapped_type; }) {
      return {{make<typename Value::key_type>(), make<typename Value::mapped_type>()}};
    } else if constexpr (requires { typename Value::value_type; }) {
      return Value{make<typename Value::value_type>()};
    } else {
      return with_members<Value>();
    }
  }

  std::mt19937 random_;
  Member changed_;
  int shift_ = 0;
};

// Some members are written only beside a certain kind, so it takes several samples to meet all.
constexpr unsigned kSeeds = 40;

TEST_CASE("every member of the model is written") {
  Sampler sampler(0);
  sampler.report();
  std::set<Sampler::Member> unwritten = sampler.members;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const std::string usual = json_text(Sampler(seed).report());
    std::erase_if(unwritten, [&](const Sampler::Member& member) {
      return json_text(Sampler(seed, member).report()) != usual;
    });
  }
  std::map<std::string, int> counts;
  for (const auto& [type, place] : unwritten) ++counts[type];
  // The three that classify sets, and holders_matter.
  CHECK(counts ==
        std::map<std::string, int>{{typeid(Frame).name(), 3}, {typeid(Diagnosis).name(), 1}});
}

TEST_CASE("everything that is written is read") {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const std::string text = json_text(Sampler(seed).report());
    REQUIRE(json_text(read_report(text)) == text);
  }
}

// What the schema has under `keyword` for a value, through any references.
const Json* rule_for(const Json& schema, const Json& rules, const std::string& keyword) {
  const Json::json_pointer wanted(keyword);
  if (rules.contains(wanted)) return &rules[wanted];
  if (!rules.contains("$ref")) return nullptr;
  return rule_for(schema, schema[Json::json_pointer(rules["$ref"].get<std::string>().substr(1))],
                  keyword);
}

void check_keys(const Json& schema, const Json& rules, const Json& value) {
  if (!value.is_structured()) return;
  for (const auto& member : value.items()) {
    const Json* rule =
        rule_for(schema, rules, value.is_array() ? "/items" : "/properties/" + member.key());
    if (rule == nullptr) rule = rule_for(schema, rules, "/additionalProperties");
    if (rule == nullptr) FAIL("the schema lacks " + member.key());
    check_keys(schema, *rule, member.value());
  }
}

TEST_CASE("the schema has every key and every verdict") {
  const Json schema = Json::parse(std::ifstream(MEMWATCH_SCHEMA));
  for (unsigned seed = 0; seed < kSeeds; ++seed)
    check_keys(schema, schema, Json::parse(json_text(Sampler(seed).report())));
  CHECK(schema["$defs"]["verdict"]["enum"] == Json(kNames<Verdict>));
}

TEST_CASE("no field takes a value of another type, and the refusal names its key") {
  const Json whole = Json::parse(json_text(Sampler(1).report()));
  const Json leaves = whole.flatten();
  const std::set<std::string> derived = {"schema", "passed", "requested_bytes",
                                         "large_reserved_bytes"};
  for (const auto& leaf : leaves.items()) {
    const Json::json_pointer path(leaf.key());
    if (derived.contains(path.back()) || leaf.key().starts_with("/peak_bytes/")) continue;
    Json damaged = whole;
    damaged[path] = -0.5;
    std::string message;
    try {
      read_report(damaged.dump());
    } catch (const std::invalid_argument& error) {
      message = error.what();
    }
    CAPTURE(leaf.key(), message);
    const bool is_element = whole[path.parent_pointer()].is_array();
    CHECK(message.ends_with(path.back() + (is_element ? "]" : "\"") + " cannot be -0.5"));
  }
}

}  // namespace
}  // namespace memwatch::report
