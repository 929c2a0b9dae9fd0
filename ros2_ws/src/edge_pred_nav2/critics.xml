<library path="edge_pred_nav2">
  <class type="mppi::critics::ForecastCritic" base_class_type="mppi::critics::CriticFunction">
    <description>Scores rollouts against people's forecast paths, by time and probability</description>
  </class>
</library>
