# Correct this file freely. Lengths are in metres. The types are
# entrance, exit, waiting, bottleneck, crossing, corridor.
# axis_deg, the line of the main flow from +x, may be left out. For `edge-pred simulate`, add
# walls:
#   - [[0, 0], [4, 0], [4, 3]]
format_version: 1
frame: map
venues:
- {type: entrance, x: -6.0, y: 0.0, radius: 1.5}
- {type: exit, x: 6.0, y: 3.0, radius: 1.5}
- {type: bottleneck, x: 0.0, y: 1.0, radius: 1.0, axis_deg: 20.0}
- {type: waiting, x: -2.0, y: -5.0, radius: 2.5}
- {type: crossing, x: 3.0, y: -3.0, radius: 2.0}
- {type: corridor, x: -1.0, y: 7.0, radius: 3.0, axis_deg: 110.0}
walls:
- - [-0.0, -6.0]
  - [-0.0, -0.5]
- - [0.0, 0.5]
  - [0.0, 6.0]
  - [4.0, 6.0]
