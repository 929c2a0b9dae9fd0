// Pairs each Forecast with its State, checks them, and keeps the newest, and the newest Unseen.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "edge_pred_msgs/msg/forecast.hpp"
#include "edge_pred_msgs/msg/state.hpp"
#include "edge_pred_msgs/msg/unseen.hpp"
#include "edge_pred_nav2/crowd.hpp"
#include "edge_pred_nav2/unseen.hpp"
#include "rclcpp_lifecycle/lifecycle_node.hpp"

namespace edge_pred_nav2 {

struct Received {
  std::string frame;
  double stamp_s = 0;
  // If it is not empty, this says why there is nothing to score.
  std::string fault;
};

struct ReceivedCrowd : Received {
  Crowd crowd;
  bool is_ok = false;
};

struct ReceivedUnseen : Received {
  Unseen grid;
};

class Inbox {
 public:
  // `predictor` is the node's name, under which its topics lie.
  Inbox(rclcpp_lifecycle::LifecycleNode& node, const std::string& predictor);

  std::shared_ptr<const ReceivedCrowd> crowd() const;
  std::shared_ptr<const ReceivedUnseen> unseen() const;

 private:
  using Forecast = edge_pred_msgs::msg::Forecast;
  using State = edge_pred_msgs::msg::State;

  void pair();
  void keep(const edge_pred_msgs::msg::Unseen& message);

  Forecast::ConstSharedPtr forecast_;
  State::ConstSharedPtr state_;
  mutable std::mutex mutex_;
  std::shared_ptr<const ReceivedCrowd> crowd_;
  std::shared_ptr<const ReceivedUnseen> unseen_;
  rclcpp::SubscriptionBase::SharedPtr forecasts_, states_, grids_;
};

}  // namespace edge_pred_nav2
