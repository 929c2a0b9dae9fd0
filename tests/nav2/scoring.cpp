// Lets test_scoring.py call the scoring header. Each line of input is one array of numbers.
#include "edge_pred_nav2/scoring.hpp"

#include <iostream>
#include <sstream>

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

int main() try {
  const Floats counts = read();
  const Crowd sent =
      crowd_of({static_cast<std::size_t>(counts[0]), static_cast<std::size_t>(counts[1]), read(),
                read(), read(), read(), read(), read(), read(), read(), indices(), indices(),
                indices(), read(), read()});
  const Floats pose = read(), settings = read();
  const Crowd crowd =
      round_robot(sent, {{pose[0], pose[1]}, std::cos(pose[2]), std::sin(pose[2])}, {});
  const Scoring scoring{settings[0], settings[1], settings[2], settings[4]};
  Rollouts rollouts{settings[3], {}};
  while (std::cin.peek() != EOF) {
    rollouts.steps.push_back({read(), read()});
  }
  for (std::size_t step = 0; step < rollouts.steps.size(); ++step) {
    write(risk(crowd, rollouts, step, scoring));
  }
  write(costs(crowd, rollouts, scoring));
  Floats hidden;
  for (const Person& person : sent.people) {
    hidden.push_back(may_hide(person));
  }
  write(hidden);
} catch (const std::invalid_argument& error) {
  std::cerr << error.what();
  return 1;
}
