#include "python/layout.h"

#include <array>

namespace memwatch::python {
namespace {

// Each is offsetof or sizeof in that version's headers, or 0 for a field that it lacks. Columns are
// in the order of the members of Layout.
// clang-format off
constexpr std::array<Layout, 8> kLayouts = {{
  //       thread           frame                                 code                                string
  { 9, 16, {24,  0, 0,  0}, {24, 32, 104, 360,  0,  0,  0, 368}, {104, 112, 40, 120,   0,   0, 176}, {48, 72, 2}},
  {10, 16, {24, 48, 0,  8}, {24, 32,  96, 352,  0,  0,  0, 360}, {104, 112, 40, 120,   0,   0, 176}, {48, 72, 2}},
  {11, 16, { 0, 56, 8, 16}, {48, 32,  56,  72, 69, 68,  0, 120}, {112, 120, 72, 136, 168,   0, 184}, {48, 72, 2}},
  {12, 16, { 0, 56, 0,  8}, { 8,  0,  56,  72, 70,  0,  0, 120}, {112, 120, 68, 136, 176,   0, 192}, {40, 56, 2}},
  {13, 16, {72,  0, 0,  0}, { 8,  0,  56,  72, 70,  0,  0, 136}, {112, 120, 68, 136, 184,   0, 200}, {40, 56, 2}},
  {13, 32, {72,  0, 0,  0}, { 8,  0,  56,  72, 70,  0,  0, 152}, {128, 136, 84, 152, 200,   0, 216}, {56, 72, 2}},
  {14, 16, {72,  0, 0,  0}, { 8,  0,  56,  80, 74,  0,  0, 152}, {112, 120, 68, 136, 192,   0, 208}, {40, 56, 2}},
  {14, 32, {72,  0, 0,  0}, { 8,  0,  56,  80, 78,  0, 72, 168}, {128, 136, 84, 152, 208, 224, 232}, {56, 72, 8}},
}};
// clang-format on

}  // namespace

std::span<const Layout> known_layouts() { return kLayouts; }

}  // namespace memwatch::python
