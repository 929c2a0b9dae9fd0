// Points in blocks, so that those out of someone's reach are skipped together. It needs no ROS.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "edge_pred_nav2/crowd.hpp"

namespace edge_pred_nav2 {

struct Points {
  Floats x, y;
};

struct Box {
  Point low{kMaxValue, kMaxValue}, high{-kMaxValue, -kMaxValue};

  void include(Point point) {
    low = {std::min(low.x, point.x), std::min(low.y, point.y)};
    high = {std::max(high.x, point.x), std::max(high.y, point.y)};
  }
  [[nodiscard]] Point gap(const Box& other) const {
    const float x = std::max(low.x - other.high.x, other.low.x - high.x);
    const float y = std::max(low.y - other.high.y, other.low.y - high.y);
    return {std::max(x, 0.0F), std::max(y, 0.0F)};
  }
};

// Points are scored a block at a time, against only the paths that reach the block. So scoring is
// quickest if points that follow each other lie close together.
constexpr std::size_t kBlockPoints = 256;

struct Block {
  std::size_t first = 0, count = 0;
  Box box;
};

inline Block block_of(const Points& points, std::size_t first, std::size_t end) {
  Box box;
  for (std::size_t index = first; index < end; ++index) {
    box.include({points.x[index], points.y[index]});
  }
  return {first, end - first, box};
}

inline std::vector<Block> blocks_of(const Points& points) {
  std::vector<Block> blocks;
  for (std::size_t first = 0; first < points.x.size(); first += kBlockPoints) {
    blocks.push_back(block_of(points, first, std::min(first + kBlockPoints, points.x.size())));
  }
  return blocks;
}

}  // namespace edge_pred_nav2
