// The chance of touching someone, as Forecast.risk has it, and what that costs. It needs no ROS.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "edge_pred_nav2/blocks.hpp"
#include "edge_pred_nav2/crowd.hpp"
#include "edge_pred_nav2/floor.hpp"
#include "edge_pred_nav2/outline.hpp"

namespace edge_pred_nav2 {

// At the distance d from a path, its share is clip((reach - d²) / edge, 0, 1)².
class SoftDisc {
 public:
  SoftDisc(float contact_m, float spread_m)
      : reach_m2_((contact_m + spread_m) * (contact_m + spread_m)),
        top_m2_(2 * edge_m2(reach_m2_, contact_m * contact_m)),
        scale_(1 / (top_m2_ * top_m2_)) {}

  [[nodiscard]] bool reaches(Point gap) const {
    return (gap.x * gap.x) + (gap.y * gap.y) < reach_m2_;
  }

  // Most of the critic's time is spent here. x + |x| is 2 max(x, 0), and compiles to less.
  [[nodiscard]] float share(float probability, float dx, float dy) const {
    const float depth_m2 = reach_m2_ - (dx * dx) - (dy * dy);
    const float clipped_m2 = std::min(depth_m2 + std::abs(depth_m2), top_m2_);
    return probability * scale_ * clipped_m2 * clipped_m2;
  }

 private:
  static float edge_m2(float reach_m2, float contact_m2) {
    constexpr float kLeastM2 = 1e-6F;
    return reach_m2 <= 3 * contact_m2 ? std::max(3 * (reach_m2 - contact_m2) / 2, kLeastM2)
                                      : reach_m2 * std::sqrt(reach_m2 / (3 * contact_m2));
  }

  float reach_m2_, top_m2_, scale_;
};

// Where one person's paths are at one moment.
struct Places {
  std::vector<Point> points;  // [mode]
  Box box;
  float spread_m = 0;

  void take(const Person& person, Moment moment) {
    const std::size_t step = moment.step;
    const std::size_t steps = person.spreads_m.size();
    spread_m = moment.between(person.spreads_m[step == 0 ? 0 : step - 1], person.spreads_m[step]);
    points.resize(person.probabilities.size());
    Box round_all;  // A member would be stored again for each point.
    for (std::size_t mode = 0; mode < points.size(); ++mode) {
      const Point to = person.paths[(mode * steps) + step];
      const Point from = step == 0 ? person.position : person.paths[(mode * steps) + step - 1];
      points[mode] = {moment.between(from.x, to.x), moment.between(from.y, to.y)};
      round_all.include(points[mode]);
    }
    box = round_all;
  }
};

using Shares = std::array<float, kBlockPoints>;

// A person takes one path, so theirs add up to `own`. People are taken to be independent.
inline void add_shares(const Shares& own, const Block block, Floats& chance) {
  for (std::size_t index = 0; index < block.count; ++index) {
    chance[block.first + index] += (1 - chance[block.first + index]) * std::min(own[index], 1.0F);
  }
}

inline void add_person(const SoftDisc disc, const std::vector<Point>& places,
                       const Floats& probabilities, const Points& points, const Block block,
                       Floats& chance) {
  Shares own{};
  for (std::size_t mode = 0; mode < places.size(); ++mode) {
    const Point at = places[mode];
    if (!disc.reaches(block.box.gap({at, at}))) {
      continue;
    }
    for (std::size_t index = 0; index < block.count; ++index) {
      own[index] += disc.share(probabilities[mode], points.x[block.first + index] - at.x,
                               points.y[block.first + index] - at.y);
    }
  }
  add_shares(own, block, chance);
}

inline void add_body(const std::vector<Outline>& outlines, const Places& places,
                     const Floats& probabilities, const Points& points, const Block block,
                     Floats& chance) {
  Shares own{};
  for (std::size_t mode = 0; mode < outlines.size(); ++mode) {
    const Point at = places.points[mode];
    const Outline outline = outlines[mode];
    if (!SoftDisc(outline.extent_m(), places.spread_m).reaches(block.box.gap({at, at}))) {
      continue;
    }
    const SoftDisc disc(outline.contact_m(), places.spread_m);
    for (std::size_t index = 0; index < block.count; ++index) {
      const Point off{points.x[block.first + index] - at.x, points.y[block.first + index] - at.y};
      own[index] += disc.share(probabilities[mode], outline.distance_m(off), 0);
    }
  }
  add_shares(own, block, chance);
}

inline void add_paths(const Person& person, Moment moment, const Points& points,
                      const std::vector<Block>& blocks, Contact contact, Places& places,
                      Floats& chance) {
  places.take(person, moment);
  std::vector<Outline> outlines;
  for (std::size_t mode = 0; person.body && mode < places.points.size(); ++mode) {
    outlines.emplace_back(*person.body, mode, moment, contact);
  }
  const SoftDisc disc(person.body ? outlines[0].extent_m() : contact.both_m, places.spread_m);
  for (const Block& block : blocks) {
    if (!disc.reaches(block.box.gap(places.box))) {
      continue;
    }
    if (person.body) {
      add_body(outlines, places, person.probabilities, points, block, chance);
    } else {
      add_person(disc, places.points, person.probabilities, points, block, chance);
    }
  }
}

// For each point of a leg. Past the horizon nothing is known, so it is 0.
inline Floats risk(const Crowd& crowd, const Leg leg, Contact contact) {
  Floats chance(leg.to->x.size());
  if (chance.empty() || crowd.people.empty() || leg.time_s > crowd.times_s.back()) {
    return chance;
  }
  const Moment moment = moment_of(crowd.times_s, leg.time_s);
  const std::vector<Block> blocks = blocks_of(*leg.to);
  const std::vector<Block> swept = blocks_over(leg, blocks);
  Places places;
  // In the order of Forecast.risk, since a floor is not a product.
  for (const bool are_bodies : {false, true}) {
    for (const Person& person : crowd.people) {
      if (person.body.has_value() == are_bodies) {
        add_paths(person, moment, *leg.to, blocks, contact, places, chance);
      }
    }
    for (const Person& person : crowd.people) {
      if (person.body.has_value() == are_bodies) {
        raise_to_floor(person, crowd.times_s, leg, swept, contact, chance);
      }
    }
  }
  return chance;
}

struct Scoring {
  float contact_m = 0, half_life_s = 0;
  // How long ago the forecast's stamp was.
  float age_s = 0;
  // The part of `contact_m` that a body's box replaces.
  float person_radius_m = 0;

  [[nodiscard]] Contact contact() const { return {contact_m, person_radius_m}; }
};

// Where all the rollouts are, `step_s` from now, twice that, and so on.
struct Rollouts {
  float step_s = 0;
  std::vector<Points> steps;
};

// For each rollout, at one step. The first step has come as it goes on.
inline Floats risk(const Crowd& crowd, const Rollouts& rollouts, std::size_t step,
                   const Scoring& scoring) {
  const Points& to = rollouts.steps[step];
  Points start;
  if (step == 0) {
    start = rollouts.steps[std::min<std::size_t>(1, rollouts.steps.size() - 1)];
    for (std::size_t index = 0; index < to.x.size(); ++index) {
      start.x[index] = (2 * to.x[index]) - start.x[index];
      start.y[index] = (2 * to.y[index]) - start.y[index];
    }
  }
  const float time_s = scoring.age_s + (static_cast<float>(step + 1) * rollouts.step_s);
  const Points* from = step == 0 ? &start : &rollouts.steps[step - 1];
  return risk(crowd, {from, &to, rollouts.step_s, time_s}, scoring.contact());
}

// For each rollout, its risk summed over time, in seconds. Later risk counts less, since later
// plans can still avoid it.
inline Floats costs(const Crowd& crowd, const Rollouts& rollouts, const Scoring& scoring) {
  Floats total;
  for (std::size_t step = 0; step < rollouts.steps.size(); ++step) {
    const float ahead_s = static_cast<float>(step + 1) * rollouts.step_s;
    const float weight_s = rollouts.step_s * std::exp2(-ahead_s / scoring.half_life_s);
    const Floats chance = risk(crowd, rollouts, step, scoring);
    total.resize(chance.size());
    for (std::size_t index = 0; index < chance.size(); ++index) {
      total[index] += weight_s * chance[index];
    }
  }
  return total;
}

inline Floats distances_along_m(const Points& path) {
  Floats along_m(path.x.size());
  for (std::size_t index = 1; index < along_m.size(); ++index) {
    along_m[index] = along_m[index - 1] + std::hypot(path.x[index] - path.x[index - 1],
                                                     path.y[index] - path.y[index - 1]);
  }
  return along_m;
}

// For each point of a path, the most risk that a robot would meet there, at half to all of
// `speed_m_s`.
inline Floats path_risk(const Crowd& crowd, const Points& path, float speed_m_s,
                        const Scoring& scoring) {
  constexpr float kStepS = 0.25F;
  constexpr int kSteps = 16;
  const Floats along_m = distances_along_m(path);
  Floats most(along_m.size());
  for (int step = 1; step <= kSteps; ++step) {
    const float ahead_s = static_cast<float>(step) * kStepS;
    const float furthest_m = speed_m_s * ahead_s;
    const Floats chance =
        risk(crowd, {&path, &path, kStepS, scoring.age_s + ahead_s}, scoring.contact());
    for (std::size_t index = 0; index < most.size(); ++index) {
      if (along_m[index] >= furthest_m / 2 && along_m[index] <= furthest_m) {
        most[index] = std::max(most[index], chance[index]);
      }
    }
  }
  return most;
}

}  // namespace edge_pred_nav2
