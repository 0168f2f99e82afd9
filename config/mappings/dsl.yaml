# The Dynamic Systems Lab's flights (utiasDSL/mimo_fmpc_socp). They log no yaw-rate command.
version: 1
vehicle: crazyflie
t: TIME
x: VICON_POS_X
y: VICON_POS_Y
z: VICON_POS_Z
roll: VICON_ROLL
pitch: VICON_PITCH
yaw: VICON_YAW
cmd_roll: CMD_ROLL
cmd_pitch: CMD_PITCH
cmd_vertical: {name: CMD_FORCE, scale: 30, unit: m/s2}  # newtons; 0.327 hovers
