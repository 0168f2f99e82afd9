# This package's own `command` topic.
version: 1
command_topic: command
cmd_roll: angular.x
cmd_pitch: angular.y
cmd_yaw_rate: angular.z
cmd_vertical: linear.z
