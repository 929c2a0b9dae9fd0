<?xml version="1.0"?>
<package format="3">
  <name>edge_pred_ros</name>
  <version>0.7.0</version>
  <description>Forecasts for the people on a tracker's topic, for RViz and Nav2</description>
  <maintainer email="maintainers@edge-pred.invalid">The edge-pred maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>edge_pred_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- Optional: each tracker's messages, nav2_msgs for Nav2, vision_msgs for the demo, and rviz2. -->

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
