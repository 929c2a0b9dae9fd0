"""Driving among walls: routes, what the robot can see, and generated wards."""
