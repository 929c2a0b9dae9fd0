# Where everyone will be. The arrays are flat, with the last index running fastest.

# The time that the forecast starts from, and its fixed frame.
std_msgs/Header header

# With no ids, nobody is there.
uint8 OK=0
# People may be missing, or their forecasts worse than usual.
uint8 DEGRADED=1
# Nothing is known. The ids are empty, but people may be there.
uint8 NO_INPUT=2
uint8 status
# Why, if the status is not OK.
string reason

# [person]: the tracker's ids, and the time since it saw each.
string[] ids
float32[] ages_s

# [step]: offsets from the header's stamp.
float32[] times_s

# [person, mode, step, x y], in metres. Mode 0 has the least expected error, and the others
# follow by falling probability.
uint32 modes
float32[] paths
# [person, mode], summing to 1 for each person.
float32[] probabilities

# [person, step]: the person will be within this distance of mode 0, with this probability.
float32 radius_probability
float32[] radii_m
