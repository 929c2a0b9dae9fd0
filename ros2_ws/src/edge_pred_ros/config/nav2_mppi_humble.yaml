# All of Nav2's parameters, for Humble, with MPPI steered by forecasts. See docs/nav2.md.
# It follows Humble's source, and has never run there. For Jazzy there is nav2_mppi.yaml.
# Humble's launch files set use_sim_time only where the key is, so every node has it.
# The robot is a differential drive of radius 0.3 m and 1 m/s, with a laser on /scan.
# What is left out has Nav2's default.
# To stop the robot when the node dies, give the base edge_pred/cmd_vel in place of cmd_vel, or
# merge twist_mux.yaml.
controller_server:
  ros__parameters:
    use_sim_time: false
    controller_frequency: 20.0
    failure_tolerance: 0.3
    min_x_velocity_threshold: 0.001
    min_theta_velocity_threshold: 0.001
    # Slows the robot while the forecast's status is not OK.
    speed_limit_topic: edge_pred/speed_limit
    controller_plugins: [FollowPath]
    FollowPath:
      plugin: nav2_mppi_controller::MPPIController
      motion_model: DiffDrive
      vx_max: 1.0
      # Or it would back away from one walker into another, whom a camera cannot see.
      vx_min: 0.0
      wz_max: 1.9
      batch_size: 2000
      time_steps: 56
      model_dt: 0.05
      # Twice the usual, or the robot never passes 0.7 m/s, and finds no way round people in time.
      vx_std: 0.45
      wz_std: 0.8
      # With the same noise in each cycle, the robot keeps 0.1 m to one side of its path.
      regenerate_noises: true
      temperature: 0.3
      gamma: 0.015
      # As far as a rollout goes at full speed.
      prune_distance: 3.4
      # ForecastCritic comes first, since it tells the path critics where the path is blocked.
      critics:
        - ForecastCritic
        - ConstraintCritic
        - CostCritic
        - GoalCritic
        - GoalAngleCritic
        - PathAlignCritic
        - PathFollowCritic
        - PathAngleCritic
        - PreferForwardCritic
      ForecastCritic:
        # With more, the robot stops before an oncoming walker in a corridor, and is walked into.
        cost_weight: 80.0
        standing_weight: 15.0
        unseen_weight: 500.0
        half_life_s: 1.0
        person_radius_m: 0.3
        margin_m: 0.15
        wall_margin_m: 0.2
        blocking_risk: 0.1
      ConstraintCritic: {cost_weight: 4.0}
      CostCritic: {cost_weight: 3.81, near_goal_distance: 1.0, consider_footprint: false}
      GoalCritic: {cost_weight: 5.0, threshold_to_consider: 1.4}
      GoalAngleCritic: {cost_weight: 3.0, threshold_to_consider: 0.5}
      PathAlignCritic: {cost_weight: 14.0, max_path_occupancy_ratio: 0.05, offset_from_furthest: 20}
      # Stronger and further ahead than usual, so that the robot goes round rather than waits.
      PathFollowCritic: {cost_weight: 10.0, offset_from_furthest: 12, threshold_to_consider: 1.4}
      PathAngleCritic: {cost_weight: 2.0, offset_from_furthest: 4, max_angle_to_furthest: 1.0}
      PreferForwardCritic: {cost_weight: 5.0, threshold_to_consider: 0.5}

local_costmap:
  local_costmap:
    ros__parameters:
      use_sim_time: false
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.3
      rolling_window: true
      # People cross the usual 3 m in two seconds.
      width: 8
      height: 8
      resolution: 0.05
      # Hidden marks come back at the next update.
      update_frequency: 10.0
      publish_frequency: 2.0
      always_send_full_costmap: true
      # walker_layer goes after the obstacles.
      plugins: [obstacle_layer, walker_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Beams that meet nothing must clear, or a walker with no wall behind them leaves a lethal
        # trail. They must not mark, or a short-range laser draws a lethal ring round the robot.
        observation_sources: marking_scan clearing_scan
        marking_scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: false
          max_obstacle_height: 2.0
          obstacle_max_range: 4.0
        clearing_scan:
          topic: /scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.0
          raytrace_max_range: 5.0
      walker_layer:
        plugin: edge_pred_nav2::WalkerLayer
        radius_m: 0.45
        keep_within_m: 1.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.7
        cost_scaling_factor: 3.0

# The planner knows nothing of time, so nobody is hidden from it.
global_costmap:
  global_costmap:
    ros__parameters:
      use_sim_time: false
      global_frame: map
      robot_base_frame: base_link
      robot_radius: 0.3
      resolution: 0.05
      track_unknown_space: true
      update_frequency: 1.0
      publish_frequency: 1.0
      always_send_full_costmap: true
      plugins: [static_layer, obstacle_layer, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_subscribe_transient_local: true
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: marking_scan clearing_scan
        marking_scan:
          topic: /scan
          data_type: LaserScan
          marking: true
          clearing: false
          max_obstacle_height: 2.0
          obstacle_max_range: 2.5
        clearing_scan:
          topic: /scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.0
          raytrace_max_range: 3.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.7
        cost_scaling_factor: 3.0

velocity_smoother:
  ros__parameters:
    use_sim_time: false
    max_velocity: [1.0, 0.0, 1.9]
    min_velocity: [-0.35, 0.0, -1.9]
    max_accel: [2.5, 0.0, 3.2]
    max_decel: [-2.5, 0.0, -3.2]

# It brakes on the raw scan, whatever the costmap hides. Humble's bringup does not start it, and
# has the smoother publish cmd_vel. So start it yourself, and give the brake cmd_vel_monitored.
collision_monitor:
  ros__parameters:
    use_sim_time: false
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel
    cmd_vel_out_topic: cmd_vel_monitored
    transform_tolerance: 0.2
    source_timeout: 1.0
    polygons: [ahead]
    ahead:
      type: polygon
      action_type: approach
      footprint_topic: local_costmap/published_footprint
      time_before_collision: 1.2
      simulation_time_step: 0.1
      max_points: 5
    observation_sources: [scan]
    scan: {type: scan, topic: scan}

amcl:
  ros__parameters:
    use_sim_time: false
    base_frame_id: base_link
    scan_topic: scan

# The launch files fill this in only if it is here.
map_server:
  ros__parameters:
    use_sim_time: false
    yaml_filename: ""

bt_navigator:
  ros__parameters:
    use_sim_time: false
    global_frame: map
    robot_base_frame: base_link
    odom_topic: odom
    # In milliseconds. A busy computer misses the usual 20 and 1,000, and Nav2 then aborts the goal.
    default_server_timeout: 1000
    wait_for_service_timeout: 5000

# These need nothing but the clock.
planner_server:
  ros__parameters: {use_sim_time: false}
smoother_server:
  ros__parameters: {use_sim_time: false}
behavior_server:
  ros__parameters: {use_sim_time: false}
waypoint_follower:
  ros__parameters: {use_sim_time: false}
bt_navigator_navigate_to_pose_rclcpp_node:
  ros__parameters: {use_sim_time: false}
bt_navigator_navigate_through_poses_rclcpp_node:
  ros__parameters: {use_sim_time: false}
