"""What the node says, as the bytes of ROS messages: for its publishers and for replay files."""
