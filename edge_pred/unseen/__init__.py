"""People who are not tracked: what the robot can see, and who may step into view."""
