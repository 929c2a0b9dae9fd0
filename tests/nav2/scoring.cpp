// Lets test_scoring.py call the headers that need no ROS. Each line of input is one array of
// numbers.
#include "edge_pred_nav2/scoring.hpp"

#include <iostream>
#include <sstream>

#include "edge_pred_nav2/unseen.hpp"
#include "edge_pred_nav2/walls.hpp"

using namespace edge_pred_nav2;

Floats read() {
  std::string line, word;
  std::getline(std::cin, line);
  Floats values;
  for (std::istringstream words(line); words >> word;) {
    values.push_back(std::strtof(word.c_str(), nullptr));
  }
  return values;
}

void write(const Floats& values) {
  for (const float value : values) {
    std::cout << value << ' ';
  }
  std::cout << '\n';
}

std::vector<std::uint32_t> indices() {
  const Floats values = read();
  return {values.begin(), values.end()};
}

Rollouts read_rollouts(float step_s) {
  Rollouts rollouts{step_s, {}};
  while (std::cin.peek() != EOF) {
    rollouts.steps.push_back({read(), read()});
  }
  return rollouts;
}

void crowd() {
  const Floats counts = read();
  const Crowd sent =
      crowd_of({static_cast<std::size_t>(counts[0]), static_cast<std::size_t>(counts[1]), read(),
                read(), read(), read(), read(), read(), read(), read(), indices(), indices(),
                indices(), read(), read()});
  const Floats pose = read(), settings = read();
  const Crowd crowd =
      round_robot(sent, {{pose[0], pose[1]}, std::cos(pose[2]), std::sin(pose[2])}, {});
  const Scoring scoring{settings[0], settings[1], settings[2], settings[4]};
  const Rollouts rollouts = read_rollouts(settings[3]);
  for (std::size_t step = 0; step < rollouts.steps.size(); ++step) {
    write(risk(crowd, rollouts, step, scoring));
  }
  write(costs(crowd, rollouts, scoring));
  Floats hidden;
  for (const Person& person : sent.people) {
    hidden.push_back(may_hide(person));
  }
  write(hidden);
}

void unseen() {
  const Floats about = read();
  const Unseen grid = checked({about[0],
                               about[1],
                               {about[2], about[3]},
                               about[4],
                               static_cast<std::size_t>(about[5]),
                               static_cast<std::size_t>(about[6]),
                               read()});
  const Floats pose = read(), settings = read();
  const Placement placement{{pose[0], pose[1]}, std::cos(pose[2]), std::sin(pose[2])};
  const Rollouts rollouts = read_rollouts(settings[0]);
  Points first;
  for (const Points& points : rollouts.steps) {
    write(unseen_risk(grid, placement, points));
    first.x.push_back(points.x[0]);
    first.y.push_back(points.y[0]);
  }
  write(speed_costs(rollouts, {settings[1], settings[2]}, settings[3]));
  write({risk_ahead(grid, placement, first, settings[3])});
}

// One row of cells of 1 cm from the origin, whose cost is 200 less the gap in centimetres.
void walls() {
  const Floats margin_m = read(), cells = read();
  const std::vector<std::uint8_t> bytes(cells.begin(), cells.end());
  const auto cost_at = [](float gap_m) { return std::lround(200 - 100 * gap_m); };
  Floats costs = read();
  add_wall_costs({bytes.data(), bytes.size(), 1, {}, 0.01F}, depths_m(margin_m[0], cost_at),
                 read_rollouts(0.2F), costs);
  write(costs);
}

int main(int, char** words) try {
  const std::string part = words[1];
  part == "crowd" ? crowd() : part == "unseen" ? unseen() : walls();
} catch (const std::invalid_argument& error) {
  std::cerr << error.what();
  return 1;
}
