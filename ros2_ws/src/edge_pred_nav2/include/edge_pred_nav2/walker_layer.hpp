// Hides walkers' marks from the costmap while ForecastCritic scores those walkers by time.
#pragma once

#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "nav2_costmap_2d/costmap_layer.hpp"

namespace edge_pred_nav2 {

// In the costmap's frame. The velocity is not zero.
struct Walker {
  double x_m, y_m, vx_m_s, vy_m_s;
};

// It has no input but hide(), which only the critic calls. So without the critic, or under another
// controller, it hides nothing.
class WalkerLayer : public nav2_costmap_2d::CostmapLayer {
 public:
  // Holds for `for_s` at most. The caller has the costmap's lock, as MPPI does while it scores.
  void hide(std::vector<Walker> walkers, double for_s);

  void onInitialize() override;
  void updateBounds(double robot_x, double robot_y, double robot_yaw, double* min_x, double* min_y,
                    double* max_x, double* max_y) override;
  void updateCosts(nav2_costmap_2d::Costmap2D& master, int min_i, int min_j, int max_i,
                   int max_j) override;
  void reset() override {}
  bool isClearable() override { return false; }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Walker> walkers_to_hide(double robot_x, double robot_y) const;
  bool is_on(const Walker& walker, unsigned int cell) const;

  double radius_m_{}, keep_within_m_{};
  std::vector<std::shared_ptr<nav2_costmap_2d::CostmapLayer>> sources_;
  std::vector<Walker> walkers_;
  Clock::time_point given_, until_;
  // Cells of the sources, hidden from updateBounds to updateCosts only.
  std::vector<std::pair<nav2_costmap_2d::Costmap2D*, unsigned int>> hidden_;
};

}  // namespace edge_pred_nav2
