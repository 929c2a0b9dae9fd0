<?xml version="1.0"?>
<package format="3">
  <name>edge_pred_nav2</name>
  <version>0.7.0</version>
  <description>An MPPI critic and a costmap layer that steer Nav2 by forecasts</description>
  <maintainer email="maintainers@edge-pred.invalid">The edge-pred maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>edge_pred_msgs</depend>
  <!-- Where these are missing, the package still builds, and is empty. -->
  <depend>nav2_costmap_2d</depend>
  <depend>nav2_mppi_controller</depend>
  <depend>pluginlib</depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
