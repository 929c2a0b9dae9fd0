format_version: 1
frame: odom
venues:
- {type: entrance, x: 406, y: -873, radius: 1.5}
- {type: exit, x: 418, y: -870, radius: 1.5}
- {type: bottleneck, x: 412, y: -872, radius: 1.0, axis_deg: 20}
- {type: waiting, x: 410, y: -878, radius: 2.5}
- {type: crossing, x: 415, y: -876, radius: 2.0}
- {type: corridor, x: 411, y: -866, radius: 3.0, axis_deg: 110}
