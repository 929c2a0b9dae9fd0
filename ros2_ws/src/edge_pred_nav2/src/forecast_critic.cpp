// An MPPI critic that scores each rollout against where people will be at each of its times.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "edge_pred_nav2/inbox.hpp"
#include "edge_pred_nav2/scoring.hpp"
#include "edge_pred_nav2/unseen.hpp"
#include "edge_pred_nav2/walker_layer.hpp"
#include "edge_pred_nav2/walls.hpp"
#include "nav2_costmap_2d/inflation_layer.hpp"
#include "nav2_mppi_controller/critic_function.hpp"
#include "nav2_mppi_controller/tools/utils.hpp"
#include "pluginlib/class_list_macros.hpp"

namespace ep = edge_pred_nav2;

// MPPI looks for critics in this namespace only.
namespace mppi::critics {
namespace {

// Marks come back before scoring ends, so that nobody is ever missing from both.
constexpr double kHideUntilAgeS = 0.3, kScoreUntilAgeS = 0.5;
// Two computers' clocks may differ by this much.
constexpr double kEarlyS = 0.1;
// The marks come back unless the critic scores again this soon.
constexpr double kHideForS = 0.2;
constexpr double kTransformAgeS = 1.0, kLevelCosine = 0.98;
constexpr float kStepS = 0.2F;
constexpr int kWarnEveryMs = 5000;

struct Unusable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The rollouts from right to left, by the strip in which each ends, since scoring is then quicker.
std::vector<size_t> side_by_side(const CriticData& data) {
  constexpr size_t kStrips = 64;
  constexpr float kStripM = 0.1F;
  const auto& x = data.trajectories.x;
  const auto& y = data.trajectories.y;
  const auto& robot = data.state.pose.pose;
  const double yaw = tf2::getYaw(robot.orientation), cos = std::cos(yaw), sin = std::sin(yaw);
  std::vector<size_t> strips(x.shape(0)), order(x.shape(0)), starts(kStrips + 1);
  for (size_t rollout = 0, last = x.shape(1) - 1; rollout < order.size(); ++rollout) {
    const double left_m =
        cos * (y(rollout, last) - robot.position.y) - sin * (x(rollout, last) - robot.position.x);
    const double strip = left_m / kStripM + kStrips / 2;
    strips[rollout] = strip > 0 ? static_cast<size_t>(std::min(strip, kStrips - 1.0)) : 0;
    ++starts[strips[rollout] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (size_t rollout = 0; rollout < order.size(); ++rollout) {
    order[starts[strips[rollout]]++] = rollout;
  }
  return order;
}

// From Kilted on they are Eigen's, column by column, and `gather` would read the wrong rollouts.
using Steps = decltype(models::Trajectories::x);
static_assert(std::is_same_v<Steps, xt::xtensor<float, 2, xt::layout_type::row_major>>,
              "ForecastCritic needs the MPPI of Humble or Jazzy");

// Humble and Jazzy both keep them as (rollout, step), with step 0 one model_dt from now.
void gather(const CriticData& data, const std::vector<size_t>& order, ep::Rollouts& rollouts) {
  const auto& x = data.trajectories.x;
  const auto& y = data.trajectories.y;
  const size_t stride = std::max(1L, std::lround(kStepS / data.model_dt));
  rollouts.step_s = stride * data.model_dt;
  rollouts.steps.resize(x.shape(1) / stride);
  for (ep::Points& points : rollouts.steps) {
    points.x.resize(order.size());
    points.y.resize(order.size());
  }
  for (size_t index = 0; index < order.size(); ++index) {
    const float* xs = &x(order[index], stride - 1);
    const float* ys = &y(order[index], stride - 1);
    for (size_t step = 0; step < rollouts.steps.size(); ++step) {
      rollouts.steps[step].x[index] = xs[step * stride];
      rollouts.steps[step].y[index] = ys[step * stride];
    }
  }
}

template <typename Layer>
std::shared_ptr<Layer> first_layer(nav2_costmap_2d::Costmap2DROS& costmap) {
  for (const auto& layer : *costmap.getLayeredCostmap()->getPlugins()) {
    if (auto found = std::dynamic_pointer_cast<Layer>(layer)) {
      return found;
    }
  }
  return nullptr;
}

ep::Points path_of(const CriticData& data) {
  return {{data.path.x.begin(), data.path.x.end()}, {data.path.y.begin(), data.path.y.end()}};
}

ep::Point place_of(const CriticData& data) {
  const auto& robot = data.state.pose.pose.position;
  return {static_cast<float>(robot.x), static_cast<float>(robot.y)};
}

}  // namespace

class ForecastCritic : public CriticFunction {
 public:
  void initialize() override {
    const auto node = parent_.lock();
    clock_ = node->get_clock();
    auto get = parameters_handler_->getParamGetter(name_);
    std::string predictor;
    get(predictor, "predictor", std::string("edge_pred"), ParameterType::Static);
    get(weight_, "cost_weight", 80.0);
    get(standing_weight_, "standing_weight", 15.0);
    get(unseen_weight_, "unseen_weight", 500.0);
    get(half_life_s_, "half_life_s", 1.0);
    get(person_radius_m_, "person_radius_m", 0.3);
    get(margin_m_, "margin_m", 0.15);
    get(wall_margin_m_, "wall_margin_m", 0.2);
    get(blocking_risk_, "blocking_risk", 0.1);
    speed_m_s_ = node->get_parameter(parent_name_ + ".vx_max").as_double();

    const auto critics = node->get_parameter(parent_name_ + ".critics").as_string_array();
    if (parent_name_ + "." + critics.front() != name_) {
      throw std::invalid_argument("List ForecastCritic first in " + parent_name_ + ".critics");
    }
    check_parameters();
    layer_ = first_layer<ep::WalkerLayer>(*costmap_ros_);
    inflation_ = first_layer<nav2_costmap_2d::InflationLayer>(*costmap_ros_);
    if (!layer_) {
      RCLCPP_WARN(logger_,
                  "The local costmap has no edge_pred_nav2::WalkerLayer, so walkers stay "
                  "lethal where they are now, which undoes most of ForecastCritic's gain");
    }
    inbox_ = std::make_unique<ep::Inbox>(*node, predictor);
  }

  void score(CriticData& data) override {
    if (layer_) {
      layer_->hide({}, 0);
    }
    if (!enabled_) {
      return;
    }
    order_.clear();
    try {
      check_parameters();
      score_crowd(data, *inbox_->crowd());
    } catch (const Unusable& error) {
      RCLCPP_WARN_THROTTLE(logger_, steady_, kWarnEveryMs, "Driving without forecasts: %s",
                           error.what());
      return;
    }
    try {
      if (unseen_weight_ > 0) {
        score_unseen(data, *inbox_->unseen());
      }
    } catch (const Unusable& error) {
      RCLCPP_WARN_THROTTLE(logger_, steady_, kWarnEveryMs, "Driving without unseen risk: %s",
                           error.what());
    }
  }

 private:
  void score_crowd(CriticData& data, const ep::ReceivedCrowd& received) {
    const float age_s = usable_age_s(received);
    ep::Crowd walkers = ep::round_robot(received.crowd, placement(received.frame), place_of(data));
    const ep::Crowd standing = ep::take_standing(walkers);
    if (walkers.people.empty() && standing.people.empty()) {
      return;
    }
    const float contact_m =
        costmap_ros_->getLayeredCostmap()->getCircumscribedRadius() + person_radius_m_;
    ep::Scoring scoring{contact_m, half_life_s_, age_s, person_radius_m_};

    // Those who stand stay in the costmap. At a walker's cost they would close gaps that Nav2
    // passes.
    add(data, standing_weight_, ep::costs(standing, rollouts(data), scoring));
    if (walkers.people.empty() || rollouts_.steps.empty()) {
      return;
    }
    scoring.contact_m += margin_m_;
    ep::Floats costs = ep::costs(walkers, rollouts_, scoring);
    keep_off_walls(costs);
    add(data, weight_, costs);
    block_path(data, walkers, scoring);
    if (layer_ && received.is_ok) {
      hide(walkers, age_s);
    }
  }

  void score_unseen(CriticData& data, const ep::ReceivedUnseen& received) {
    usable_age_s(received);
    const float risk =
        ep::risk_ahead(received.grid, placement(received.frame), path_of(data), speed_m_s_);
    if (risk > 0) {
      add(data, unseen_weight_ * risk, ep::speed_costs(rollouts(data), place_of(data), speed_m_s_));
    }
  }

  // Gathered once a cycle, and only if there is something to score.
  const ep::Rollouts& rollouts(const CriticData& data) {
    if (order_.empty()) {
      order_ = side_by_side(data);
      gather(data, order_, rollouts_);
    }
    return rollouts_;
  }

  void add(CriticData& data, float weight, const ep::Floats& costs) const {
    for (size_t index = 0; index < costs.size(); ++index) {
      data.costs(order_[index]) += weight * costs[index];
    }
  }

  float usable_age_s(const ep::Received& received) const {
    if (!received.fault.empty()) {
      throw Unusable(received.fault);
    }
    const double age_s = clock_->now().seconds() - received.stamp_s;
    if (age_s > kScoreUntilAgeS || age_s < -kEarlyS) {
      throw Unusable("the newest is stamped " + std::to_string(std::abs(age_s)) +
                     (age_s > 0 ? " s ago" : " s in the future"));
    }
    return static_cast<float>(age_s);
  }

  void keep_off_walls(ep::Floats& costs) const {
    if (!inflation_) {
      return;
    }
    const double radius_m = costmap_ros_->getLayeredCostmap()->getInscribedRadius();
    const auto cell_m = static_cast<float>(costmap_->getResolution());
    const auto cost_at = [&](float gap_m) {
      return inflation_->computeCost((radius_m + gap_m) / cell_m);
    };
    const ep::Point corner{static_cast<float>(costmap_->getOriginX()),
                           static_cast<float>(costmap_->getOriginY())};
    const ep::Costmap map{costmap_->getCharMap(), costmap_->getSizeInCellsX(),
                          costmap_->getSizeInCellsY(), corner, cell_m};
    ep::add_wall_costs(map, ep::depths_m(wall_margin_m_, cost_at), rollouts_, costs);
  }

  // They can be set while it runs, so this is checked in each cycle too.
  void check_parameters() const {
    const auto positive = [](float value) { return ep::is_bounded(value) && value > 0; };
    const auto from_zero = [](float value) { return ep::is_bounded(value) && value >= 0; };
    if (!positive(weight_) || !positive(standing_weight_) || !positive(half_life_s_) ||
        !positive(person_radius_m_) || !positive(blocking_risk_) || !from_zero(unseen_weight_) ||
        !from_zero(margin_m_) || !from_zero(wall_margin_m_)) {
      throw Unusable(name_ +
                     "'s cost_weight, standing_weight, half_life_s, person_radius_m and "
                     "blocking_risk must be above 0, and its unseen_weight, margin_m and "
                     "wall_margin_m at least 0");
    }
  }

  // By the newest transform. This lookup has no timeout, so it never waits.
  ep::Placement placement(const std::string& frame) const {
    const std::string own = costmap_ros_->getGlobalFrameID();
    if (frame == own) {
      return {};
    }
    geometry_msgs::msg::TransformStamped found;
    try {
      found = costmap_ros_->getTfBuffer()->lookupTransform(own, frame, tf2::TimePointZero);
    } catch (const tf2::TransformException& error) {
      throw Unusable("no transform from '" + frame + "' to '" + own + "': " + error.what());
    }
    // A static transform has the stamp 0.
    const double stamp_s = found.header.stamp.sec + 1e-9 * found.header.stamp.nanosec;
    if (stamp_s != 0 && clock_->now().seconds() - stamp_s > kTransformAgeS) {
      throw Unusable("the transform from '" + frame + "' to '" + own + "' is stale");
    }
    const auto& [shift, turn] = found.transform;
    if (1 - 2 * (turn.x * turn.x + turn.y * turn.y) < kLevelCosine) {
      throw Unusable("the frame '" + frame + "' is not level with '" + own + "'");
    }
    const auto yaw = static_cast<float>(tf2::getYaw(turn));
    return {
        {static_cast<float>(shift.x), static_cast<float>(shift.y)}, std::cos(yaw), std::sin(yaw)};
  }

  // PathAlignCritic lets go of a path that is blocked, and PathFollowCritic aims beyond the block.
  // MPPI forgets this after each cycle.
  void block_path(CriticData& data, const ep::Crowd& crowd, const ep::Scoring& scoring) const {
    if (data.path.x.size() < 2) {
      return;
    }
    utils::setPathCostsIfNotSet(data, costmap_ros_);
    const ep::Floats risk = ep::path_risk(crowd, path_of(data), speed_m_s_, scoring);
    std::vector<bool>& is_free = *data.path_pts_valid;
    for (size_t point = 0; point < std::min(is_free.size(), risk.size()); ++point) {
      is_free[point] = is_free[point] && risk[point] < blocking_risk_;
    }
  }

  void hide(const ep::Crowd& crowd, double age_s) const {
    std::vector<ep::Walker> walkers;
    for (const ep::Person& person : crowd.people) {
      if (ep::may_hide(person)) {
        const auto& [x, y] = person.position;
        const auto& [vx, vy] = person.velocity;
        walkers.push_back({x + vx * age_s, y + vy * age_s, vx, vy});
      }
    }
    layer_->hide(std::move(walkers), std::min(kHideForS, kHideUntilAgeS - age_s));
  }

  float weight_{}, standing_weight_{}, unseen_weight_{}, half_life_s_{}, person_radius_m_{},
      margin_m_{}, wall_margin_m_{}, blocking_risk_{}, speed_m_s_{};
  // MPPI's index of each of `rollouts_`. Those are kept between cycles only for their memory.
  std::vector<size_t> order_;
  ep::Rollouts rollouts_;
  rclcpp::Clock::SharedPtr clock_;
  rclcpp::Clock steady_{RCL_STEADY_TIME};
  std::shared_ptr<ep::WalkerLayer> layer_;
  std::shared_ptr<nav2_costmap_2d::InflationLayer> inflation_;
  std::unique_ptr<ep::Inbox> inbox_;
};

}  // namespace mppi::critics

PLUGINLIB_EXPORT_CLASS(mppi::critics::ForecastCritic, mppi::critics::CriticFunction)
