# The chance that the robot touches someone who is not tracked now, by place and time. It is for a
# robot of the node's robot_radius_m. Read it linearly between cells and between steps.

std_msgs/Header header

# Step k is k * step_s after the header's stamp.
float32 step_s

# The centre of the first cell, and the direction in which columns count, in the header's frame.
float64 origin_x_m
float64 origin_y_m
float64 origin_yaw_rad
float32 cell_m
uint32 columns
uint32 rows

# [step, row, column]
float32[] risk
