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
