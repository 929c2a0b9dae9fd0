# For controllers other than MPPI, which has nav2_mppi.yaml. Merge this into your Nav2 parameters.
# Under a namespace, put it in front of the topics.
# It steers and slows the robot. To stop it, give the base edge_pred/cmd_vel in place of cmd_vel, or
# merge twist_mux.yaml too.
local_costmap:
  local_costmap:
    ros__parameters:
      # People cross the usual 3 m in two seconds.
      width: 8
      height: 8
      # A filter runs after the layers and keeps the larger cost, so it never erases an obstacle.
      # Add it to any filters that you have.
      filters: [forecast_filter]
      forecast_filter:
        plugin: nav2_costmap_2d::KeepoutFilter
        enabled: true
        # The node publishes this CostmapFilterInfo itself, so no info server is needed.
        filter_info_topic: /edge_pred/costmap_filter_info

controller_server:
  ros__parameters:
    # Slows the robot while the forecast's status is not OK.
    speed_limit_topic: /edge_pred/speed_limit
