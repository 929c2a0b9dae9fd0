// The floor under the risk, as edge_pred/planning/floor.py has it and explains it. It needs no ROS.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "edge_pred_nav2/blocks.hpp"
#include "edge_pred_nav2/crowd.hpp"
#include "edge_pred_nav2/outline.hpp"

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

// The square of the closest approach to a disc's centre, on a move that ended at `off` from it.
inline float closest_m2(Point off, Point move, float contact_m) {
  const float unswept_m2 = kUnsweptRadii * kUnsweptRadii * contact_m * contact_m;
  const float move_m2 = std::max((move.x * move.x) + (move.y * move.y), unswept_m2);
  const float earlier =
      std::min(std::max((off.x * move.x) + (off.y * move.y), 0.0F), move_m2 - unswept_m2) / move_m2;
  const float dx = off.x - (earlier * move.x);
  const float dy = off.y - (earlier * move.y);
  return (dx * dx) + (dy * dy);
}

// By the closest approach within the slice. The whole weight counts wherever they touch.
template <typename Closest>
void meet(const Sweep sweep, const Closest closest, const Leg leg, const Slice slice,
          const Block block, Floats& chance) {
  const float reach_m2 = sweep.reach_m * sweep.reach_m;
  const float scale = 1 / std::max(reach_m2 - (sweep.contact_m * sweep.contact_m), 1 / kMaxValue);
  for (std::size_t index = block.first; index < block.first + block.count; ++index) {
    const float own_x = leg.to->x[index] - leg.from->x[index];
    const float own_y = leg.to->y[index] - leg.from->y[index];
    const float x = leg.to->x[index] - (slice.left * own_x) - sweep.place.x;
    const float y = leg.to->y[index] - (slice.left * own_y) - sweep.place.y;
    const Point move{(slice.part * own_x) - sweep.move.x, (slice.part * own_y) - sweep.move.y};
    const float share =
        std::min(std::max((reach_m2 - closest(Point{x, y}, move)) * scale, 0.0F), 1.0F);
    chance[index] = std::max(chance[index], sweep.weight * share * share);
  }
}

// The blocks of a leg's end, grown to hold its start.
inline std::vector<Block> blocks_over(const Leg leg, std::vector<Block> blocks) {
  for (Block& block : blocks) {
    const Box before = block_of(*leg.from, block.first, block.first + block.count).box;
    block.box.include(before.low);
    block.box.include(before.high);
  }
  return blocks;
}

// By one person's courses. `blocks` hold the whole leg.
inline void raise_to_floor(const Person& person, const Floats& times_s, const Leg leg,
                           const std::vector<Block>& blocks, Contact contact, Floats& chance) {
  const int slices = std::max(static_cast<int>(std::ceil(leg.span_s / kSliceS)), 1);
  const float part = 1 / static_cast<float>(slices);
  for (int back = 0; back < slices; ++back) {
    const Slice slice{part, part * static_cast<float>(back)};
    const float end_s = leg.time_s - (slice.left * leg.span_s);
    const auto raise = [&](float contact_m, float extent_m, const auto closest) {
      for (const Course& course : person.courses) {
        const Sweep sweep = sweep_of(course, end_s, part * leg.span_s, contact_m);
        const float reach_m = sweep.reach_m - contact_m + extent_m;
        Box swept;
        swept.include(sweep.place);
        swept.include({sweep.place.x - sweep.move.x, sweep.place.y - sweep.move.y});
        for (const Block& block : blocks) {
          const auto [x, y] = block.box.gap(swept);
          if (sweep.weight >= kFaintWeight && (x * x) + (y * y) < reach_m * reach_m) {
            meet(sweep, closest, leg, slice, block, chance);
          }
        }
      }
    };
    if (person.body) {
      const Outline outline(*person.body, person.probabilities.size(), moment_of(times_s, end_s),
                            contact);
      raise(outline.contact_m(), outline.extent_m(), [outline](Point off, Point move) {
        const float off_m = outline.swept_distance_m(off, move);
        return off_m * off_m;
      });
    } else {
      raise(contact.both_m, contact.both_m,
            [contact](Point off, Point move) { return closest_m2(off, move, contact.both_m); });
    }
  }
}

}  // namespace edge_pred_nav2
