# The default CSV columns, in SI and REP-103. Copy this file to describe your own log.
version: 1
t: t
x: x
y: y
z: z
qx: qx
qy: qy
qz: qz
qw: qw
cmd_roll: cmd_roll
cmd_pitch: cmd_pitch
cmd_yaw_rate: cmd_yaw_rate
cmd_vertical: cmd_vertical  # thrust over mass (Crazyflie) or climb rate (AR.Drone)
