// The chance of touching someone untracked, as Forecast.unseen_risk has it, and what speed costs
// before it. It needs no ROS.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <utility>

#include "edge_pred_nav2/blocks.hpp"
#include "edge_pred_nav2/crowd.hpp"
#include "edge_pred_nav2/scoring.hpp"

namespace edge_pred_nav2 {

// The grid of Unseen.msg.
struct Unseen {
  float step_s = 0, cell_m = 0;
  Point origin;
  float yaw_rad = 0;
  std::size_t columns = 0, rows = 0;
  Floats risk;  // [step, row, column]
};

constexpr std::size_t kMaxSide = 1000;

// Throws std::invalid_argument, naming the cause.
inline Unseen checked(Unseen grid) {
  if (std::min(grid.columns, grid.rows) < 2 || std::max(grid.columns, grid.rows) > kMaxSide) {
    throw std::invalid_argument("it must have 2 to 1,000 columns and rows");
  }
  const std::size_t cells = grid.columns * grid.rows;
  const std::size_t steps = std::clamp<std::size_t>(grid.risk.size() / cells, 1, kMaxSteps);
  check("step_s or cell_m", {grid.step_s, grid.cell_m}, 2, 1 / kMaxValue);
  check("the origin", {grid.origin.x, grid.origin.y, grid.yaw_rad}, 3, -kMaxValue);
  check("risk", grid.risk, steps * cells, 0);
  if (*std::max_element(grid.risk.begin(), grid.risk.end()) > 1) {
    throw std::invalid_argument("risk has a value above 1");
  }
  return grid;
}

// At the grid's stamp, for points in the frame that `placement` leads to. Beyond its edge, the grid
// carries on.
inline Floats unseen_risk(const Unseen& grid, const Placement& placement, const Points& points) {
  const Floats& cells = grid.risk;
  const Point origin = placement.placed(grid.origin);
  const Point along = placement.turned(
      {std::cos(grid.yaw_rad) / grid.cell_m, std::sin(grid.yaw_rad) / grid.cell_m});
  // The cell before a place, and how far beyond it the place is. A NaN gets the first.
  const auto split = [](float at, int size) {
    const float within = std::min(static_cast<float>(size - 1), std::max(0.0F, at));
    const int first = std::min(static_cast<int>(within), size - 2);
    return std::pair{first, within - static_cast<float>(first)};
  };
  const auto columns = static_cast<int>(grid.columns);
  const auto rows = static_cast<int>(grid.rows);
  Floats chance(points.x.size());
  for (std::size_t index = 0; index < chance.size(); ++index) {
    const Point off{points.x[index] - origin.x, points.y[index] - origin.y};
    const auto [column, right] = split((along.x * off.x) + (along.y * off.y), columns);
    const auto [row, up] = split((along.x * off.y) - (along.y * off.x), rows);
    const int low = (row * columns) + column;
    const int high = low + columns;
    const float below = cells[low] + (right * (cells[low + 1] - cells[low]));
    const float above = cells[high] + (right * (cells[high + 1] - cells[high]));
    chance[index] = below + (up * (above - below));
  }
  return chance;
}

// The mean risk on the stretch of the path that the robot is about to commit to, as it is now.
// Along each rollout it would mostly be from overtakers, and would push the robot to blind walls.
inline float risk_ahead(const Unseen& grid, const Placement& placement, const Points& path,
                        float speed_m_s) {
  constexpr float kFromS = 1.4F;
  constexpr float kToS = 2.4F;
  // More is someone who has just left the view, and must not bring the robot to a crawl.
  constexpr float kMost = 0.015F;
  const Floats chance = unseen_risk(grid, placement, path);
  const Floats along_m = distances_along_m(path);
  float sum = 0;
  float count = 0;
  for (std::size_t index = 0; index < chance.size(); ++index) {
    if (along_m[index] >= kFromS * speed_m_s && along_m[index] <= kToS * speed_m_s) {
      sum += chance[index];
      ++count;
    }
  }
  return std::min(sum / std::max(count, 1.0F), kMost);
}

// For each rollout, its squared share of `speed_m_s`, summed over time, in seconds.
inline Floats speed_costs(const Rollouts& rollouts, Point robot, float speed_m_s) {
  constexpr float kHalfLifeS = 1;
  const std::size_t count = rollouts.steps.empty() ? 0 : rollouts.steps[0].x.size();
  const Points start{Floats(count, robot.x), Floats(count, robot.y)};
  Floats total(count);
  for (std::size_t step = 0; step < rollouts.steps.size(); ++step) {
    const Points& from = step == 0 ? start : rollouts.steps[step - 1];
    const Points& to = rollouts.steps[step];
    const float ahead_s = static_cast<float>(step + 1) * rollouts.step_s;
    const float weight =
        std::exp2(-ahead_s / kHalfLifeS) / (rollouts.step_s * speed_m_s * speed_m_s);
    for (std::size_t index = 0; index < count; ++index) {
      const Point move{to.x[index] - from.x[index], to.y[index] - from.y[index]};
      total[index] += weight * ((move.x * move.x) + (move.y * move.y));
    }
  }
  return total;
}

}  // namespace edge_pred_nav2
