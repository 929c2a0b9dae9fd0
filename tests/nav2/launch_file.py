"""Usage: launch_file.py FILE NAME:=VALUE...  As `ros2 launch`, which a build of Nav2 may lack."""

import sys

from launch.actions import IncludeLaunchDescription

from launch import LaunchDescription, LaunchService

if __name__ == "__main__":
    file, *words = sys.argv[1:]
    arguments = [tuple(word.split(":=", 1)) for word in words]
    service = LaunchService(noninteractive=True)
    included = IncludeLaunchDescription(file, launch_arguments=arguments)
    service.include_launch_description(LaunchDescription([included]))
    sys.exit(service.run())
