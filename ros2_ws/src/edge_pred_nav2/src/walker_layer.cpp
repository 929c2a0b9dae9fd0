#include "edge_pred_nav2/walker_layer.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "nav2_costmap_2d/obstacle_layer.hpp"
#include "pluginlib/class_list_macros.hpp"

namespace edge_pred_nav2 {
namespace {

using nav2_costmap_2d::LETHAL_OBSTACLE;
using nav2_costmap_2d::NO_INFORMATION;

// A cell that was marked with no walker on it is not hidden for so many updates. Noise makes an
// obstacle's cells come and go, and they must not come back as a walker's.
constexpr unsigned char kRememberedUpdates = 10;
// The marks are of the last scan, so they lie up to this far behind the walker.
constexpr double kScanAgeS = 0.15;

}  // namespace

void WalkerLayer::onInitialize() {
  const auto node = node_.lock();
  const auto positive = [&](const std::string& name, double otherwise) {
    declareParameter(name, rclcpp::ParameterValue(otherwise));
    const double value = node->get_parameter(getFullName(name)).as_double();
    if (!std::isfinite(value) || value <= 0) {
      throw std::invalid_argument(getFullName(name) + " must be above 0");
    }
    return value;
  };
  radius_m_ = positive("radius_m", 0.45);
  keep_within_m_ = positive("keep_within_m", 1.0);

  // Later layers are not loaded yet. Marks are put back in updateCosts, so those would be no use.
  for (const auto& layer : *layered_costmap_->getPlugins()) {
    if (auto source = std::dynamic_pointer_cast<nav2_costmap_2d::ObstacleLayer>(layer)) {
      sources_.push_back(std::move(source));
    }
  }
  if (sources_.empty()) {
    throw std::invalid_argument("List " + name_ + " after an ObstacleLayer or a VoxelLayer");
  }
  // Its own grid counts down the updates for which each cell is remembered.
  setDefaultValue(0);
  matchSize();
  enabled_ = current_ = true;
}

void WalkerLayer::hide(std::vector<Walker> walkers, double for_s) {
  walkers_ = std::move(walkers);
  given_ = Clock::now();
  until_ =
      given_ + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(for_s));
}

void WalkerLayer::updateBounds(double robot_x, double robot_y, double /*robot_yaw*/, double* min_x,
                               double* min_y, double* max_x, double* max_y) {
  if (layered_costmap_->isRolling()) {
    updateOrigin(robot_x - getSizeInMetersX() / 2, robot_y - getSizeInMetersY() / 2);
  }
  const auto walkers = walkers_to_hide(robot_x, robot_y);
  const bool was_hiding = !hidden_.empty();
  hidden_.clear();
  const unsigned int cells = size_x_ * size_y_;
  std::for_each(costmap_, costmap_ + cells, [](unsigned char& left) { left -= left > 0 ? 1 : 0; });

  for (const auto& source : sources_) {
    std::lock_guard lock(*source->getMutex());
    if (source->getSizeInCellsX() != size_x_ || source->getSizeInCellsY() != size_y_) {
      continue;
    }
    unsigned char* marks = source->getCharMap();
    for (unsigned int cell = 0; cell < cells; ++cell) {
      if (marks[cell] != LETHAL_OBSTACLE) {
        continue;
      }
      const auto covers = [&](const Walker& walker) { return is_on(walker, cell); };
      if (costmap_[cell] == 0 && std::any_of(walkers.begin(), walkers.end(), covers)) {
        // Unlike free space, this overwrites no other layer, however they are combined.
        marks[cell] = NO_INFORMATION;
        hidden_.emplace_back(source.get(), cell);
      } else {
        costmap_[cell] = kRememberedUpdates;
      }
    }
  }
  // Marks must come back even where no sensor has just looked.
  if (was_hiding || !hidden_.empty()) {
    touch(origin_x_, origin_y_, min_x, min_y, max_x, max_y);
    touch(origin_x_ + getSizeInMetersX(), origin_y_ + getSizeInMetersY(), min_x, min_y, max_x,
          max_y);
  }
}

// The sources have now been copied to the master, so they get their marks back.
void WalkerLayer::updateCosts(nav2_costmap_2d::Costmap2D& /*master*/, int, int, int, int) {
  for (const auto& [source, cell] : hidden_) {
    // Meanwhile it may have been resized, or have cleared the robot's footprint.
    std::lock_guard lock(*source->getMutex());
    if (cell < source->getSizeInCellsX() * source->getSizeInCellsY() &&
        source->getCharMap()[cell] == NO_INFORMATION) {
      source->getCharMap()[cell] = LETHAL_OBSTACLE;
    }
  }
}

std::vector<Walker> WalkerLayer::walkers_to_hide(double robot_x, double robot_y) const {
  std::vector<Walker> chosen;
  const auto now = Clock::now();
  if (now >= until_) {
    return chosen;
  }
  const double since_s = std::chrono::duration<double>(now - given_).count();
  for (Walker walker : walkers_) {
    walker.x_m += walker.vx_m_s * since_s;
    walker.y_m += walker.vy_m_s * since_s;
    if (std::hypot(walker.x_m - robot_x, walker.y_m - robot_y) > keep_within_m_) {
      chosen.push_back(walker);
    }
  }
  return chosen;
}

bool WalkerLayer::is_on(const Walker& walker, unsigned int cell) const {
  double x = 0, y = 0;
  mapToWorld(cell % size_x_, cell / size_x_, x, y);
  x -= walker.x_m;
  y -= walker.y_m;
  const double vx = walker.vx_m_s, vy = walker.vy_m_s;
  const double nearest_s = std::clamp((x * vx + y * vy) / (vx * vx + vy * vy), -kScanAgeS, 0.0);
  x -= vx * nearest_s;
  y -= vy * nearest_s;
  return x * x + y * y <= radius_m_ * radius_m_;
}

}  // namespace edge_pred_nav2

PLUGINLIB_EXPORT_CLASS(edge_pred_nav2::WalkerLayer, nav2_costmap_2d::Layer)
