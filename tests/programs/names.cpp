// Allocations that are hard to name: inlined, templated, and inside the standard library.
#include <map>
#include <string>
#include <vector>

#include "scenario.h"

namespace shop {

[[gnu::always_inline]] inline void* innermost() {
  return keep(malloc(5'000'000));  // line: innermost
}
[[gnu::always_inline]] inline void* middle() { return keep(innermost()); }  // line: middle
OPAQUE void* outermost() { return keep(middle()); }                         // line: outermost

template <class Item>
struct Basket {
  OPAQUE void fill(const Item& item) {
    for (int index = 0; index < 100'000; ++index) items.push_back(item);  // line: fill
  }
  std::vector<Item> items;
};

OPAQUE void index(std::map<int, std::string>& names) {
  for (int key = 0; key < 1000; ++key) names[key] = std::string(1000, 'x');  // line: index
}

}  // namespace shop

int main() {
  shop::outermost();  // line: main
  shop::Basket<std::pair<long, long>> basket;
  basket.fill({1, 2});
  std::map<int, std::string> names;
  shop::index(names);
}
