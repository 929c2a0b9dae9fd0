// Pairs each Forecast with its State, checks them, and keeps the newest.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "edge_pred_msgs/msg/forecast.hpp"
#include "edge_pred_msgs/msg/state.hpp"
#include "edge_pred_nav2/crowd.hpp"
#include "rclcpp_lifecycle/lifecycle_node.hpp"

namespace edge_pred_nav2 {

struct Received {
  Crowd crowd;
  std::string frame;
  double stamp_s = 0;
  bool is_ok = false;
  // If it is not empty, this says why there is nothing to score.
  std::string fault;
};

class Inbox {
 public:
  // `predictor` is the node's name, under which its topics lie.
  Inbox(rclcpp_lifecycle::LifecycleNode& node, const std::string& predictor);

  std::shared_ptr<const Received> newest() const;

 private:
  using Forecast = edge_pred_msgs::msg::Forecast;
  using State = edge_pred_msgs::msg::State;

  void pair();

  Forecast::ConstSharedPtr forecast_;
  State::ConstSharedPtr state_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Received> newest_;
  rclcpp::SubscriptionBase::SharedPtr forecasts_, states_;
};

}  // namespace edge_pred_nav2
