#include "edge_pred_nav2/inbox.hpp"

#include <stdexcept>
#include <utility>

namespace edge_pred_nav2 {

Inbox::Inbox(rclcpp_lifecycle::LifecycleNode& node, const std::string& predictor) {
  // Both are in the node's default callback group, so they never run at once.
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
  Received nothing;
  nothing.fault = std::string("nothing has come on both ") + forecasts_->get_topic_name() +
                  " and " + states_->get_topic_name();
  newest_ = std::make_shared<Received>(std::move(nothing));
}

std::shared_ptr<const Received> Inbox::newest() const {
  const std::lock_guard lock(mutex_);
  return newest_;
}

void Inbox::pair() {
  if (!forecast_ || !state_ || forecast_->header != state_->header) {
    return;
  }
  const auto forecast = std::move(forecast_);
  const auto state = std::move(state_);
  auto received = std::make_shared<Received>();
  received->frame = forecast->header.frame_id;
  // rclcpp::Time would throw on a negative stamp.
  received->stamp_s = forecast->header.stamp.sec + 1e-9 * forecast->header.stamp.nanosec;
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
  newest_ = std::move(received);
}

}  // namespace edge_pred_nav2
