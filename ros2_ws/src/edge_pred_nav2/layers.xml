<library path="edge_pred_nav2">
  <class type="edge_pred_nav2::WalkerLayer" base_class_type="nav2_costmap_2d::Layer">
    <description>Hides the marks of the walkers whom ForecastCritic is scoring</description>
  </class>
</library>
