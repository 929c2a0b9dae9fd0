# Where everyone is now, and how sure their forecasts are. Each goes with the Forecast that has the
# same header. The arrays are flat, with the last index running fastest.

std_msgs/Header header

# As in that Forecast.
uint8 status
string[] ids
float32[] times_s

# [person, x y]: what each track shows at the header's stamp, in metres and metres a second.
float32[] positions
float32[] velocities

# [person, step, xx xy yx yy]: round the forecast's mode 0, in square metres.
float32[] covariances

# [person, step]: how far beyond contact each path's risk reaches.
float32[] spreads_m

# Carrying on as they are puts a floor under the risk. Each person has a course, and someone whose
# last sample is doubted has more.
# [course]: the index of its person.
uint32[] course_owners
# [course, x y vx vy spread growth]: it reaches spread + growth * time metres beyond contact.
float32[] courses

# The indices of those whom a label or a size shows to be no person. They stay in the costmap.
uint32[] things

# Those who are scored as a box, and not as a person's disc.
# [body]: the index of its person.
uint32[] body_owners
# [body, length width]
float32[] body_sizes_m
# [body, modes + 1, 1 + steps, middle swing], in radians: the length lies within swing either side
# of middle. The steps begin at the header's stamp, and the course follows the forecast's last mode.
float32[] body_headings
