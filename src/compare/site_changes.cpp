#include "compare/site_changes.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

namespace memwatch::report {
namespace {

using Row = Profile::Row;
using Rows = std::vector<const Row*>;

// A line number says little once code has been edited, so the lines of one function are told apart
// by how they allocate. These are the likenesses, the most telling first.
using Likeness = std::array<std::uint64_t, 4>;
Likeness by_all_figures(const SiteFigures& site) {
  return {site.allocations, site.allocated_bytes, site.live_bytes, site.bytes_at_peak};
}
Likeness by_allocations(const SiteFigures& site) {
  return {site.allocations, site.allocated_bytes};
}
Likeness by_block_size(const SiteFigures& site) { return {site.largest_bytes}; }
Likeness by_count(const SiteFigures& site) { return {site.allocations}; }
Likeness by_nothing(const SiteFigures& /*site*/) { return {}; }

// How much of their keys two rows must share.
enum class Sharing : std::uint8_t { kFunctions, kFiles, kPlace };

struct MatchPass {
  Likeness (*likeness)(const SiteFigures&);
  Sharing sharing;
  bool needs_equal_numbers = false;  // Of old and new rows, or else none of them are paired.

  [[nodiscard]] auto signature(const Row* row) const {
    const auto part = [&](const std::string& text, Sharing least) {
      return sharing >= least ? std::string_view(text) : std::string_view();
    };
    return std::tuple(likeness(row->figures), std::string_view(row->key.functions),
                      part(row->key.files, Sharing::kFiles), part(row->key.place, Sharing::kPlace));
  }
};

constexpr std::array kPasses = {
    MatchPass{by_all_figures, Sharing::kPlace},     MatchPass{by_all_figures, Sharing::kFiles},
    MatchPass{by_allocations, Sharing::kPlace},     MatchPass{by_allocations, Sharing::kFiles},
    MatchPass{by_allocations, Sharing::kFunctions}, MatchPass{by_block_size, Sharing::kPlace},
    MatchPass{by_block_size, Sharing::kFiles},      MatchPass{by_nothing, Sharing::kFiles, true},
    MatchPass{by_count, Sharing::kPlace},           MatchPass{by_count, Sharing::kFiles},
    MatchPass{by_nothing, Sharing::kPlace},
};

// Pairs rows with equal signatures, in the order of their lines, and leaves the others.
void match_pass(const MatchPass& round, Rows& old_rows, Rows& new_rows,
                std::vector<SiteChange>& pairs) {
  const auto signature = [&](const Row* row) { return round.signature(row); };
  for (Rows* rows : {&old_rows, &new_rows})
    std::ranges::sort(*rows, {}, [&](const Row* row) { return std::pair(signature(row), row); });

  const auto take_alike = [&](std::span<const Row*>& rest, const auto& wanted) {
    const auto alike = std::ranges::equal_range(rest, wanted, {}, signature);
    rest = {alike.end(), rest.end()};
    return std::span(alike);
  };
  std::span old_rest(old_rows);
  std::span new_rest(new_rows);
  while (!old_rest.empty() && !new_rest.empty()) {
    const auto wanted = signature(old_rest.front());
    const std::span olds = take_alike(old_rest, wanted);
    const std::span news = take_alike(new_rest, wanted);
    if (round.needs_equal_numbers && olds.size() != news.size()) continue;
    for (std::size_t index = 0; index < std::min(olds.size(), news.size()); ++index)
      pairs.push_back({std::exchange(olds[index], nullptr), std::exchange(news[index], nullptr)});
  }
  std::erase(old_rows, nullptr);
  std::erase(new_rows, nullptr);
}

Rows rows_of(const Profile& profile) {
  Rows rows;
  for (const Row& row : profile.rows) rows.push_back(&row);
  return rows;
}

auto weight(const SiteChange& change) {
  return std::tuple(std::max(change.distance(&SiteFigures::bytes_at_peak),
                             change.distance(&SiteFigures::live_bytes)),
                    change.distance(&SiteFigures::allocated_bytes),
                    change.distance(&SiteFigures::allocations));
}

}  // namespace

std::vector<SiteChange> site_changes(const Profile& old_profile, const Profile& new_profile) {
  Rows old_rows = rows_of(old_profile);
  Rows new_rows = rows_of(new_profile);
  std::vector<SiteChange> changes;
  for (const MatchPass& round : kPasses) match_pass(round, old_rows, new_rows, changes);
  for (const Row* row : new_rows) changes.push_back({nullptr, row});
  for (const Row* row : old_rows) changes.push_back({row, nullptr});
  std::erase_if(changes, [](const SiteChange& change) {
    return by_all_figures(change.before()) == by_all_figures(change.after());
  });
  std::ranges::stable_sort(changes, std::greater(), weight);
  return changes;
}

}  // namespace memwatch::report
