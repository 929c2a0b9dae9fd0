// A forecast that has been checked. It needs no ROS.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace edge_pred_nav2 {

using Floats = std::vector<float>;

struct Point {
  float x = 0, y = 0;
};

// Someone carrying on as they are. It reaches `spread_m` beyond contact, and more with time.
struct Course {
  Point position, velocity;
  float spread_m = 0, growth_m_s = 0;
};

// A body lies within `swing_rad` either side of the middle.
struct Heading {
  float middle_rad = 0, swing_rad = 0;
};

// Something that a person's disc does not hold, such as a bed.
struct Body {
  float length_m = 0, width_m = 0;
  // [mode][step], from the forecast's stamp on. The course's follow the last mode's.
  std::vector<std::vector<Heading>> headings;
};

struct Person {
  Point position, velocity;
  float age_s = 0;
  std::vector<Point> paths;  // [mode, step]
  Floats probabilities;      // [mode]
  Floats spreads_m;          // [step]
  std::vector<Course> courses;
  std::optional<Body> body;
  bool is_thing = false;
};

struct Crowd {
  Floats times_s;
  std::vector<Person> people;
};

// The flat arrays of Forecast.msg and State.msg.
struct Arrays {
  std::size_t people = 0, modes = 0;
  Floats times_s, ages_s, positions, velocities, paths, probabilities, spreads_m, courses;
  std::vector<std::uint32_t> course_owners, things, body_owners;
  Floats body_sizes_m, body_headings;
};

constexpr std::size_t kMaxPeople = 1000, kMaxModes = 64, kMaxSteps = 100;
constexpr std::size_t kMaxOwnCourses = 16, kCourseValues = 6;
constexpr float kMaxValue = 1e6F, kProbabilityTolerance = 0.01F;

// By its bits, since -ffast-math makes std::isfinite always true.
inline bool is_bounded(float value) {
  constexpr std::uint32_t kWithoutSign = 0x7fffffff;
  std::uint32_t bits = 0;
  std::uint32_t most = 0;
  std::memcpy(&bits, &value, sizeof bits);
  std::memcpy(&most, &kMaxValue, sizeof most);
  return (bits & kWithoutSign) <= most;
}

inline void check(const std::string& name, const Floats& values, std::size_t size, float least) {
  if (values.size() != size) {
    throw std::invalid_argument(name + " has " + std::to_string(values.size()) + " values, not " +
                                std::to_string(size));
  }
  if (!std::all_of(values.begin(), values.end(),
                   [&](float value) { return is_bounded(value) && value >= least; })) {
    throw std::invalid_argument(name + " has a value that is not finite, or out of range");
  }
}

inline void add_courses(const Arrays& arrays, std::vector<Person>& people) {
  check("courses", arrays.courses, arrays.course_owners.size() * kCourseValues, -kMaxValue);
  auto value = arrays.courses.begin();
  for (const std::uint32_t owner : arrays.course_owners) {
    if (owner >= people.size() || people[owner].courses.size() == kMaxOwnCourses) {
      throw std::invalid_argument("course_owners must name people, each at most 16 times");
    }
    // Braces are evaluated in order.
    const Course course{{*value++, *value++}, {*value++, *value++}, *value++, *value++};
    if (course.spread_m < 1 / kMaxValue || course.growth_m_s < 0) {
      throw std::invalid_argument("courses has a spread that is not above 0, or that shrinks");
    }
    people[owner].courses.push_back(course);
  }
}

inline void add_bodies(const Arrays& arrays, std::vector<Person>& people) {
  for (const std::uint32_t thing : arrays.things) {
    if (thing >= people.size()) {
      throw std::invalid_argument("things must name people");
    }
    people[thing].is_thing = true;
  }
  const std::size_t bodies = arrays.body_owners.size();
  const std::size_t modes = arrays.modes + 1;
  const std::size_t steps = arrays.times_s.size() + 1;
  check("body_sizes_m", arrays.body_sizes_m, bodies * 2, 0);
  check("body_headings", arrays.body_headings, bodies * modes * steps * 2, -kMaxValue);
  auto size_m = arrays.body_sizes_m.begin();
  auto value = arrays.body_headings.begin();
  for (const std::uint32_t owner : arrays.body_owners) {
    if (owner >= people.size() || people[owner].body) {
      throw std::invalid_argument("body_owners must name people, each at most once");
    }
    Body body{*size_m++, *size_m++, std::vector(modes, std::vector<Heading>(steps))};
    for (auto& own : body.headings) {
      for (Heading& heading : own) {
        heading = {*value++, *value++};
        if (heading.swing_rad < 0) {
          throw std::invalid_argument("body_headings has a swing below 0");
        }
      }
    }
    people[owner].body = std::move(body);
  }
}

// Throws std::invalid_argument, naming the cause.
inline Crowd crowd_of(const Arrays& arrays) {
  const std::size_t people = arrays.people;
  const std::size_t modes = arrays.modes;
  const std::size_t steps = arrays.times_s.size();
  if (people == 0) {
    return {};
  }
  if (people > kMaxPeople || modes == 0 || modes > kMaxModes || steps == 0 || steps > kMaxSteps) {
    throw std::invalid_argument(
        "it must have at most 1,000 people, 1 to 64 modes and 1 to 100 steps");
  }
  check("times_s", arrays.times_s, steps, 1 / kMaxValue);
  check("ages_s", arrays.ages_s, people, -kMaxValue);
  check("positions", arrays.positions, people * 2, -kMaxValue);
  check("velocities", arrays.velocities, people * 2, -kMaxValue);
  check("paths", arrays.paths, people * modes * steps * 2, -kMaxValue);
  check("probabilities", arrays.probabilities, people * modes, 0);
  check("spreads_m", arrays.spreads_m, people * steps, 0);
  if (std::adjacent_find(arrays.times_s.begin(), arrays.times_s.end(), std::greater_equal<>()) !=
      arrays.times_s.end()) {
    throw std::invalid_argument("times_s does not rise");
  }

  const auto point = [](const Floats& xy, std::size_t index) {
    return Point{xy[2 * index], xy[(2 * index) + 1]};
  };
  const auto row = [](const Floats& values, std::size_t index, std::size_t size) {
    const auto first = values.begin() + static_cast<std::ptrdiff_t>(index * size);
    return Floats(first, first + static_cast<std::ptrdiff_t>(size));
  };
  Crowd crowd{arrays.times_s, std::vector<Person>(people)};
  for (std::size_t index = 0; index < people; ++index) {
    Person& person = crowd.people[index];
    person.position = point(arrays.positions, index);
    person.velocity = point(arrays.velocities, index);
    person.age_s = arrays.ages_s[index];
    person.probabilities = row(arrays.probabilities, index, modes);
    person.spreads_m = row(arrays.spreads_m, index, steps);
    person.paths.resize(modes * steps);
    for (std::size_t along = 0; along < modes * steps; ++along) {
      person.paths[along] = point(arrays.paths, (index * modes * steps) + along);
    }
    const float total =
        std::accumulate(person.probabilities.begin(), person.probabilities.end(), 0.0F);
    if (std::abs(total - 1) > kProbabilityTolerance) {
      throw std::invalid_argument("a person's probabilities do not sum to 1");
    }
  }
  add_courses(arrays, crowd.people);
  add_bodies(arrays, crowd.people);
  return crowd;
}

// Takes points from the forecast's frame to the robot's fixed frame.
struct Placement {
  Point shift;
  float cos = 1, sin = 0;

  [[nodiscard]] Point turned(Point point) const {
    return {(cos * point.x) - (sin * point.y), (sin * point.x) + (cos * point.y)};
  }
  [[nodiscard]] Point placed(Point point) const {
    const Point result = turned(point);
    return {result.x + shift.x, result.y + shift.y};
  }
  void turn(Body& body) const {
    const float yaw_rad = std::atan2(sin, cos);
    for (auto& own : body.headings) {
      for (Heading& heading : own) {
        heading.middle_rad += yaw_rad;
      }
    }
  }
};

// This bounds the time that scoring takes. The others stay in the costmap.
constexpr std::size_t kMaxScored = 64;
// Someone missed for longer has often taken another id, and would count twice.
constexpr float kMaxMissedS = 0.5F;

// The people worth scoring, in the robot's fixed frame.
inline Crowd round_robot(const Crowd& crowd, const Placement& placement, Point robot) {
  // A slow tracker's people are all old, so ages count from the youngest.
  float youngest_s = kMaxValue;
  for (const Person& person : crowd.people) {
    youngest_s = std::min(youngest_s, person.age_s);
  }
  const auto distance_m = [&](Point position) {
    const Point place = placement.placed(position);
    return std::hypot(place.x - robot.x, place.y - robot.y);
  };
  std::vector<std::pair<float, const Person*>> by_distance;
  for (const Person& person : crowd.people) {
    if (person.age_s - youngest_s <= kMaxMissedS) {
      float nearest_m = distance_m(person.position);
      for (const Course& course : person.courses) {
        nearest_m = std::min(nearest_m, distance_m(course.position));
      }
      by_distance.emplace_back(nearest_m, &person);
    }
  }
  std::sort(by_distance.begin(), by_distance.end());
  by_distance.resize(std::min(by_distance.size(), kMaxScored));

  Crowd near{crowd.times_s, {}};
  for (const auto& [nearest_m, original] : by_distance) {
    Person& person = near.people.emplace_back(*original);
    person.position = placement.placed(person.position);
    person.velocity = placement.turned(person.velocity);
    for (Point& point : person.paths) {
      point = placement.placed(point);
    }
    for (Course& course : person.courses) {
      course.position = placement.placed(course.position);
      course.velocity = placement.turned(course.velocity);
    }
    if (person.body) {
      placement.turn(*person.body);
    }
  }
  return near;
}

constexpr float kWalkingMS = 0.4F;

// Leaves only walkers in the crowd, and returns the rest. Someone with several courses may be one.
inline Crowd take_standing(Crowd& crowd) {
  auto& people = crowd.people;
  const auto first = std::partition(people.begin(), people.end(), [](const Person& person) {
    return person.courses.size() > 1 ||
           std::hypot(person.velocity.x, person.velocity.y) >= kWalkingMS;
  });
  Crowd standing{crowd.times_s, {first, people.end()}};
  people.erase(first, people.end());
  return standing;
}

// Where someone not seen for longer stands is a guess.
constexpr float kSeenWithinS = 0.3F;

// Whether a walker's marks may leave the costmap. Someone with several courses may be in either
// place, and a thing's box is less sure than its marks.
inline bool may_hide(const Person& person) {
  return person.age_s <= kSeenWithinS && person.courses.size() <= 1 && !person.is_thing;
}

}  // namespace edge_pred_nav2
