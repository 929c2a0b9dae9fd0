// The chance of touching someone untracked, as Forecast.unseen_risk has it, and what speed costs
// there. It needs no ROS.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <utility>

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

// All cells at one time. Past its last step, the grid stays as it is.
inline Floats cells_at(const Unseen& grid, float time_s) {
  const std::size_t cells = grid.columns * grid.rows;
  const std::size_t last = (grid.risk.size() / cells) - 1;
  const float at = std::clamp(time_s / grid.step_s, 0.0F, static_cast<float>(last));
  const auto before = static_cast<std::size_t>(at);
  const std::size_t after = std::min(before + 1, last);
  const float part = at - static_cast<float>(before);
  Floats blended(cells);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const float from = grid.risk[(before * cells) + cell];
    blended[cell] = from + (part * (grid.risk[(after * cells) + cell] - from));
  }
  return blended;
}

// For each point, in the frame that `placement` leads to. Beyond its edge, the grid carries on.
inline Floats unseen_risk(const Unseen& grid, const Placement& placement, const Points& points,
                          float time_s) {
  const Floats cells = cells_at(grid, time_s);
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

// For each rollout, that risk times the squared speed, summed over time. A robot that creeps can
// stop for whoever appears, so it pays next to nothing, and is never held up for good.
inline Floats unseen_costs(const Unseen& grid, const Placement& placement, const Rollouts& rollouts,
                           Point robot, const Scoring& scoring) {
  const std::size_t count = rollouts.steps.empty() ? 0 : rollouts.steps[0].x.size();
  const Points start{Floats(count, robot.x), Floats(count, robot.y)};
  Floats total(count);
  for (std::size_t step = 0; step < rollouts.steps.size(); ++step) {
    const Points& from = step == 0 ? start : rollouts.steps[step - 1];
    const Points& to = rollouts.steps[step];
    const float ahead_s = static_cast<float>(step + 1) * rollouts.step_s;
    const float weight = std::exp2(-ahead_s / scoring.half_life_s) / rollouts.step_s;
    const Floats chance = unseen_risk(grid, placement, to, scoring.age_s + ahead_s);
    for (std::size_t index = 0; index < count; ++index) {
      const Point move{to.x[index] - from.x[index], to.y[index] - from.y[index]};
      total[index] += weight * chance[index] * ((move.x * move.x) + (move.y * move.y));
    }
  }
  return total;
}

}  // namespace edge_pred_nav2
