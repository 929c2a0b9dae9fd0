// Where a robot's centre touches a body, as edge_pred/planning/outlines.py has it and explains it.
// It needs no ROS.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "edge_pred_nav2/crowd.hpp"

namespace edge_pred_nav2 {

constexpr float kRoundUpToM = 0.7F, kLongestPersonM = 1.0F, kDiscAtRad = 0.5F;

// The robot's and a person's radii together, and the person's alone.
struct Contact {
  float both_m = 0, person_m = 0;
};

// The paths' step that a time lies in, and the part of that step that has passed.
struct Moment {
  std::size_t step = 0;
  float part = 0;

  [[nodiscard]] float between(float from, float to) const { return from + ((to - from) * part); }
};

// `time_s` must not be past the last of `times_s`.
inline Moment moment_of(const Floats& times_s, float time_s) {
  const auto step = static_cast<std::size_t>(
      std::lower_bound(times_s.begin(), times_s.end(), time_s) - times_s.begin());
  const float before_s = step == 0 ? 0 : times_s[step - 1];
  return {step, std::max(time_s - before_s, 0.0F) / (times_s[step] - before_s)};
}

class Outline {
 public:
  // Along one of the body's paths, or along its course, which follows them.
  Outline(const Body& body, std::size_t mode, Moment moment, Contact contact) {
    const Heading from = body.headings[mode][moment.step];
    const Heading to = body.headings[mode][moment.step + 1];
    const float heading_rad = moment.between(from.middle_rad, to.middle_rad);
    const float blend = std::min(moment.between(from.swing_rad, to.swing_rad) / kDiscAtRad, 1.0F);
    const auto [shortest_m, longest_m] = std::minmax(body.length_m, body.width_m);
    const float roundness = (kLongestPersonM - longest_m) / (kLongestPersonM - kRoundUpToM);
    const float corner_m = std::max(
        {contact.person_m * std::min(roundness, 1.0F), contact.person_m - (shortest_m / 2), 0.0F});
    const float along_m = std::max(body.length_m / 2, contact.person_m) - corner_m;
    const float across_m = std::max(body.width_m / 2, contact.person_m) - corner_m;
    const float diagonal_m = std::hypot(along_m, across_m);
    const float beyond_m = contact.both_m - contact.person_m + corner_m;
    axis_ = {std::cos(heading_rad), std::sin(heading_rad)};
    core_ = {along_m * (1 - blend), across_m * (1 - blend)};
    inset_m_ = std::min(core_.x, core_.y);
    contact_m_ = beyond_m + (blend * diagonal_m) + inset_m_;
    extent_m_ = beyond_m + diagonal_m;
  }

  // The radii of the largest disc in it, and of the least one round it.
  [[nodiscard]] float contact_m() const { return contact_m_; }
  [[nodiscard]] float extent_m() const { return extent_m_; }

  // From the centre of a disc of contact_m that the point lies as far in or out of.
  [[nodiscard]] float distance_m(Point off) const {
    const Point own = own_axes(off);
    const float along = std::abs(own.x) - core_.x;
    const float across = std::abs(own.y) - core_.y;
    return inset_m_ + outside_m(along, across) + std::min(std::max(along, across), 0.0F);
  }

  // The same, or slightly less, at the closest on a move that ended at the point.
  [[nodiscard]] float swept_distance_m(Point off, Point move) const {
    constexpr float kLeastM = 1e-9F;
    const auto [along, across] = own_axes({off.x - (move.x / 2), off.y - (move.y / 2)});
    const auto [x, y] = own_axes({move.x / 2, move.y / 2});
    const float apart_m = outside_m(std::abs(along) - std::abs(x) - core_.x,
                                    std::abs(across) - std::abs(y) - core_.y);
    const float aside_m2 =
        std::abs((along * y) - (across * x)) - (core_.x * std::abs(y)) - (core_.y * std::abs(x));
    return inset_m_ + std::max(apart_m, aside_m2 / (std::sqrt((x * x) + (y * y)) + kLeastM));
  }

 private:
  [[nodiscard]] Point own_axes(Point off) const {
    return {(off.x * axis_.x) + (off.y * axis_.y), (off.y * axis_.x) - (off.x * axis_.y)};
  }

  static float outside_m(float along, float across) {
    const float x = std::max(along, 0.0F);
    const float y = std::max(across, 0.0F);
    return std::sqrt((x * x) + (y * y));
  }

  Point axis_, core_;
  float inset_m_, contact_m_, extent_m_;
};

}  // namespace edge_pred_nav2
