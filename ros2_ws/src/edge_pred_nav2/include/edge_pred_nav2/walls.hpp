// Keeps the way round a walker from leading along a wall. It needs no ROS.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "edge_pred_nav2/blocks.hpp"
#include "edge_pred_nav2/crowd.hpp"
#include "edge_pred_nav2/scoring.hpp"

namespace edge_pred_nav2 {

// A costmap's cells, which are not owned.
struct Costmap {
  const std::uint8_t* costs = nullptr;  // [row, column]
  std::size_t columns = 0, rows = 0;
  Point corner;
  float cell_m = 0;
};

// For each cost, how far into its margin a robot there is. Unknown cells have the last.
using Depths = std::array<float, std::numeric_limits<std::uint8_t>::max() + 1>;

// `cost_at` gives the inflated cost at a gap between the robot and an obstacle.
template <typename CostAt>
Depths depths_m(float margin_m, CostAt cost_at) {
  constexpr int kParts = 16;
  Depths depths{};
  for (int part = 1; part <= kParts; ++part) {
    const float depth_m = margin_m * static_cast<float>(part) / kParts;
    // Beyond the inflation's reach a wall cannot be told from free space.
    const int least = std::max<int>(cost_at(margin_m - depth_m), 1);
    std::fill(depths.begin() + least, depths.end() - 1, depth_m);
  }
  return depths;
}

// Adds to the costs that walkers give. A rollout that is this far into the margin gains nothing by
// it, since it costs as much as the worst. With no walker in the way it adds nothing, so the robot
// passes whatever door Nav2 passes.
inline void add_wall_costs(const Costmap& map, const Depths& depths, const Rollouts& rollouts,
                           Floats& costs) {
  constexpr float kAsWorstM = 0.1F;
  const float worst = costs.empty() ? 0 : *std::max_element(costs.begin(), costs.end());
  if (worst == 0) {
    return;
  }
  const float cells_per_m = 1 / map.cell_m;
  const Point end{static_cast<float>(map.columns), static_cast<float>(map.rows)};
  Floats deepest_m(costs.size());
  for (const Points& points : rollouts.steps) {
    for (std::size_t index = 0; index < costs.size(); ++index) {
      const float column = (points.x[index] - map.corner.x) * cells_per_m;
      const float row = (points.y[index] - map.corner.y) * cells_per_m;
      if (column >= 0 && column < end.x && row >= 0 && row < end.y) {
        const std::size_t cell = (static_cast<int>(row) * map.columns) + static_cast<int>(column);
        deepest_m[index] = std::max(deepest_m[index], depths[map.costs[cell]]);
      }
    }
  }
  for (std::size_t index = 0; index < costs.size(); ++index) {
    costs[index] += worst * deepest_m[index] / kAsWorstM;
  }
}

}  // namespace edge_pred_nav2
