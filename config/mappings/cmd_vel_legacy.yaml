# Crazyswarm2's cmd_vel_legacy with its C++ backend. For the cflib backend, whose pitch has the
# opposite sign, use cmd_vel_legacy_cflib.
version: 1
vehicle: crazyflie
command_topic: cmd_vel_legacy
cmd_roll: {name: linear.y, unit: deg}
cmd_pitch: {name: linear.x, unit: deg}
cmd_yaw_rate: {name: angular.z, unit: deg/s, scale: -1}
cmd_vertical: {name: linear.z, unit: pwm, limit: 60000}
