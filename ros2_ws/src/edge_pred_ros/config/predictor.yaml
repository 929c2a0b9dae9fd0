# Every parameter of the node, at its default. They are read at start-up only.
/**:
  ros__parameters:
    # Empty takes the only topic of a tracker's type in the node's namespace.
    tracker_topic: ""
    # Where a message type of your own keeps what, as in "items=tracks id=track_id position=pose".
    fields: ""
    # The labels that mean a person, in any letter case. Add your detector's class number if it
    # publishes numbers. "*" takes everything. Detections with no label at all are people.
    # Add a word such as bed or cart, and those are forecast too, and avoided as their boxes.
    labels: [person, pedestrian, people, human]
    # Detections that score less, from 0 to 1, count as not seen.
    min_score: 0.0

    # The frame of the forecasts. It must not move with the robot, and should not jump.
    fixed_frame: odom
    # The grid is centred on this frame, and a jump of it restarts the histories.
    robot_frame: base_link
    # The localiser's frame, in which the memory and the map are kept. Never an odometry frame.
    site_frame: map
    # Used where TF does not link the sensor to fixed_frame. Empty does not subscribe.
    odometry_topic: odom
    # How long detections wait for their transform before they are dropped. At most 1.
    transform_wait_s: 0.75
    # True if the machines' clocks are known to agree, so that late messages raise no doubt of them.
    trust_stamps: false
    # With no usable message for this long, or for keep_s, the status is NO_INPUT.
    input_timeout_s: 1.0
    # How long a hidden person stays in the forecast.
    keep_s: 1.0
    # What the tracker can see, from the robot's centre: how far, how wide, and how far to the left
    # of straight ahead. The rest may hide people, which ~/unseen counts. 6.3 is all round.
    view_range_m: 1000.0
    view_fov_rad: 6.3
    view_yaw_rad: 0.0

    # A shipped model's name, or an exported folder. Empty is site-memory-open, which allows
    # commercial use.
    model: ""
    # A venue file in the map frame, for the model venue-graph.
    venues: ""
    # The file that keeps the site's memory between runs, or a folder/ that gets one file for each
    # map. Empty writes nothing.
    memory: ""
    # How often it is saved, if anything has been learned. It is saved at shutdown too.
    memory_period_s: 300.0
    # A Nav2 map's YAML file, in site_frame, whose walls paths keep out of. It replaces map_topic.
    map: ""
    # A latched nav_msgs/OccupancyGrid, for the same. Empty or none does not subscribe.
    map_topic: map
    # auto, tensorrt or onnxruntime. Only auto answers from the CPU while engines are built.
    backend: auto
    # auto, fp16, fp32 or int8.
    precision: auto
    # CPU threads for the network. 0 takes up to two.
    threads: 0
    # Build missing or stale engines in another process, and switch to them.
    build_engines: true
    # That process is stopped if it takes more memory.
    build_memory_mb: 3000

    # The probability of the published radii, from 0.1 to 0.99.
    radius_probability: 0.9
    # Learn while running: the radii correct themselves, and the memory grows. With false, a
    # memory file is used and never written.
    adapt: true
    # The side of the grid round the robot, and of one cell. At most 1,000 cells a side.
    grid_size_m: 16.0
    grid_resolution_m: 0.1
    # The cost of a certain, immediate touch. At most 95, since Nav2 reads 100 as lethal.
    grid_max_cost: 70
    # Costs halve with each such look-ahead.
    grid_half_life_s: 2.0
    # A cell's cost is for a robot whose centre is there, since Nav2 does not inflate a filter's.
    person_radius_m: 0.3
    robot_radius_m: 0.3
    # The top speed, which says when the robot could be at each cell. 0 measures it over the last
    # minute of driving, and takes 1 m/s until then.
    robot_speed_m_s: 0.0
    # The limit on ~/speed_limit while the status is not OK.
    cautious_speed_percent: 30.0
