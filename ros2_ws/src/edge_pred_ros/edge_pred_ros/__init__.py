"""edge-pred in ROS 2. It only translates: the logic is in `edge_pred.serving`."""
