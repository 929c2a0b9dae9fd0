# Merge this into your twist_mux parameters. It stops the robot if the tracker or the node dies.
# Under a namespace, put it in front of the topics. Keep the two priorities equal: above
# navigation's, and below the joystick's. On a Clearpath robot, 5.
twist_mux:
  ros__parameters:
    topics:
      forecasts_brake:
        # Zero velocity while there are no forecasts. A lock sends none, so the base would drive on.
        topic: /edge_pred/brake
        timeout: 0.25
        priority: 50
    locks:
      forecasts:
        # Keeps navigation out while the brake is not running either.
        topic: /edge_pred/stop
        timeout: 0.5
        priority: 50
