# ardrone_autonomy's cmd_vel: fractions of the on-board limits. The scales are the AR.Drone's
# defaults; copy this file if you flew with other euler_angle_max, control_yaw or control_vz_max.
version: 1
vehicle: ardrone
command_topic: cmd_vel
cmd_roll: {name: linear.y, limit: 1, scale: -0.21}
cmd_pitch: {name: linear.x, limit: 1, scale: 0.21}
cmd_yaw_rate: {name: angular.z, limit: 1, scale: 1.75}
cmd_vertical: {name: linear.z, limit: 1, scale: 0.7, unit: m/s}
