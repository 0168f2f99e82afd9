# Crazyswarm2's cmd_vel_legacy with its cflib backend, where positive linear.x is nose up.
version: 1
vehicle: crazyflie
command_topic: cmd_vel_legacy
cmd_roll: {name: linear.y, unit: deg}
cmd_pitch: {name: linear.x, unit: deg, scale: -1}
cmd_yaw_rate: {name: angular.z, unit: deg/s, scale: -1}
cmd_vertical: {name: linear.z, unit: pwm, limit: 60000}
