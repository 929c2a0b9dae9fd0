# Merge this into your twist_mux parameters. It stops the robot if the tracker or the node dies.
twist_mux:
  ros__parameters:
    locks:
      forecasts:
        # True while there is no input.
        topic: /edge_pred/stop
        # Silence for this long locks too, which covers the node's own death.
        timeout: 0.5
        # Above navigation's priority, and below the joystick's. On a Clearpath robot, 5.
        priority: 50
