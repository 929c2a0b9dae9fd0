// The floor under the risk, as edge_pred/planning/floor.py has it and explains it. It needs no ROS.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "edge_pred_nav2/blocks.hpp"
#include "edge_pred_nav2/crowd.hpp"

namespace edge_pred_nav2 {

constexpr float kMostWeight = 0.6F, kLeastWeight = 0.06F, kFadeFromS = 0.8F, kFadePerS = 0.225F;
constexpr float kWideM = 0.7F, kFaintWeight = 0.02F;
constexpr float kSliceS = 0.26F, kUnsweptRadii = 0.75F;

// Points that have gone straight from `from` to `to` in `span_s`, which ends at `time_s` from the
// forecast's stamp.
struct Leg {
  const Points* from = nullptr;
  const Points* to = nullptr;
  float span_s = 0, time_s = 0;
};

// A course's disc over one slice of time, at whose end it is at `place`.
struct Sweep {
  Point place, move;
  float weight = 0, reach_m = 0, contact_m = 0;
};

inline Sweep sweep_of(const Course& course, float end_s, float slice_s, float contact_m) {
  const auto& [x, y] = course.position;
  const auto& [vx, vy] = course.velocity;
  const float spread_m = course.spread_m + (course.growth_m_s * std::max(end_s, 0.0F));
  const float faded = kMostWeight - (kFadePerS * std::max(end_s - kFadeFromS, 0.0F));
  const float weight = std::max(faded, kLeastWeight) * std::min(kWideM / spread_m, 1.0F);
  const Point place{x + (vx * end_s), y + (vy * end_s)};
  return {place, {vx * slice_s, vy * slice_s}, weight, contact_m + spread_m, contact_m};
}

// The part of a leg that ends `left` of it before its end.
struct Slice {
  float part = 0, left = 0;
};

// By the closest approach within the slice. The whole weight counts wherever they touch.
inline void meet(const Sweep sweep, const Leg leg, const Slice slice, const Block block,
                 Floats& chance) {
  const float reach_m2 = sweep.reach_m * sweep.reach_m;
  const float scale = 1 / std::max(reach_m2 - (sweep.contact_m * sweep.contact_m), 1 / kMaxValue);
  const float unswept_m2 = kUnsweptRadii * kUnsweptRadii * sweep.contact_m * sweep.contact_m;
  for (std::size_t index = block.first; index < block.first + block.count; ++index) {
    const float own_x = leg.to->x[index] - leg.from->x[index];
    const float own_y = leg.to->y[index] - leg.from->y[index];
    const float x = leg.to->x[index] - (slice.left * own_x) - sweep.place.x;
    const float y = leg.to->y[index] - (slice.left * own_y) - sweep.place.y;
    const float move_x = (slice.part * own_x) - sweep.move.x;
    const float move_y = (slice.part * own_y) - sweep.move.y;
    const float move_m2 = std::max((move_x * move_x) + (move_y * move_y), unswept_m2);
    const float earlier =
        std::min(std::max((x * move_x) + (y * move_y), 0.0F), move_m2 - unswept_m2) / move_m2;
    const float dx = x - (earlier * move_x);
    const float dy = y - (earlier * move_y);
    const float share = std::min(std::max((reach_m2 - (dx * dx) - (dy * dy)) * scale, 0.0F), 1.0F);
    chance[index] = std::max(chance[index], sweep.weight * share * share);
  }
}

// `blocks` are those of the leg's end.
inline void raise_to_floor(const Crowd& crowd, const Leg leg, std::vector<Block> blocks,
                           float contact_m, Floats& chance) {
  for (Block& block : blocks) {
    const Box before = block_of(*leg.from, block.first, block.first + block.count).box;
    block.box.include(before.low);
    block.box.include(before.high);
  }
  const int slices = std::max(static_cast<int>(std::ceil(leg.span_s / kSliceS)), 1);
  const float part = 1 / static_cast<float>(slices);
  for (int back = 0; back < slices; ++back) {
    const Slice slice{part, part * static_cast<float>(back)};
    const float end_s = leg.time_s - (slice.left * leg.span_s);
    for (const Person& person : crowd.people) {
      for (const Course& course : person.courses) {
        const Sweep sweep = sweep_of(course, end_s, part * leg.span_s, contact_m);
        Box swept;
        swept.include(sweep.place);
        swept.include({sweep.place.x - sweep.move.x, sweep.place.y - sweep.move.y});
        for (const Block& block : blocks) {
          const auto [x, y] = block.box.gap(swept);
          if (sweep.weight >= kFaintWeight && (x * x) + (y * y) < sweep.reach_m * sweep.reach_m) {
            meet(sweep, leg, slice, block, chance);
          }
        }
      }
    }
  }
}

}  // namespace edge_pred_nav2
