#include "edge_pred_nav2/inbox.hpp"

#include <stdexcept>
#include <utility>

namespace edge_pred_nav2 {
namespace {

template <typename Kind>
std::shared_ptr<Kind> stamped(const std_msgs::msg::Header& header) {
  auto received = std::make_shared<Kind>();
  received->frame = header.frame_id;
  // rclcpp::Time would throw on a negative stamp.
  received->stamp_s = header.stamp.sec + 1e-9 * header.stamp.nanosec;
  return received;
}

template <typename Kind>
std::shared_ptr<Kind> nothing_on(const std::string& topics) {
  auto received = std::make_shared<Kind>();
  received->fault = "nothing has come on " + topics;
  return received;
}

}  // namespace

Inbox::Inbox(rclcpp_lifecycle::LifecycleNode& node, const std::string& predictor) {
  // All are in the node's default callback group, so they never run at once.
  forecasts_ = node.create_subscription<Forecast>(predictor + "/forecast", 1,
                                                  [this](Forecast::ConstSharedPtr message) {
                                                    forecast_ = std::move(message);
                                                    pair();
                                                  });
  states_ = node.create_subscription<State>(predictor + "/state", 1,
                                            [this](State::ConstSharedPtr message) {
                                              state_ = std::move(message);
                                              pair();
                                            });
  grids_ = node.create_subscription<edge_pred_msgs::msg::Unseen>(
      predictor + "/unseen", 1,
      [this](edge_pred_msgs::msg::Unseen::ConstSharedPtr message) { keep(*message); });
  crowd_ = nothing_on<ReceivedCrowd>(std::string("both ") + forecasts_->get_topic_name() + " and " +
                                     states_->get_topic_name());
  unseen_ = nothing_on<ReceivedUnseen>(grids_->get_topic_name());
}

std::shared_ptr<const ReceivedCrowd> Inbox::crowd() const {
  const std::lock_guard lock(mutex_);
  return crowd_;
}

std::shared_ptr<const ReceivedUnseen> Inbox::unseen() const {
  const std::lock_guard lock(mutex_);
  return unseen_;
}

void Inbox::pair() {
  if (!forecast_ || !state_ || forecast_->header != state_->header) {
    return;
  }
  const auto forecast = std::move(forecast_);
  const auto state = std::move(state_);
  auto received = stamped<ReceivedCrowd>(forecast->header);
  received->is_ok = forecast->status == Forecast::OK && state->status == Forecast::OK;
  if (forecast->status > Forecast::DEGRADED) {
    received->fault = "the predictor has no input";
  } else if (forecast->ids != state->ids || forecast->times_s != state->times_s) {
    received->fault = "the Forecast and its State differ in ids or times_s";
  } else {
    try {
      received->crowd =
          crowd_of({forecast->ids.size(), forecast->modes, forecast->times_s, forecast->ages_s,
                    state->positions, state->velocities, forecast->paths, forecast->probabilities,
                    state->spreads_m, state->courses, state->course_owners, state->things,
                    state->body_owners, state->body_sizes_m, state->body_headings});
    } catch (const std::invalid_argument& error) {
      received->fault = std::string("the forecast is malformed: ") + error.what();
    }
  }
  const std::lock_guard lock(mutex_);
  crowd_ = std::move(received);
}

void Inbox::keep(const edge_pred_msgs::msg::Unseen& message) {
  auto received = stamped<ReceivedUnseen>(message.header);
  const Point origin{static_cast<float>(message.origin_x_m),
                     static_cast<float>(message.origin_y_m)};
  try {
    received->grid =
        checked({message.step_s, message.cell_m, origin, static_cast<float>(message.origin_yaw_rad),
                 message.columns, message.rows, message.risk});
  } catch (const std::invalid_argument& error) {
    received->fault = std::string("the grid is malformed: ") + error.what();
  }
  const std::lock_guard lock(mutex_);
  unseen_ = std::move(received);
}

}  // namespace edge_pred_nav2
