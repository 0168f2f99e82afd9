# A Crazyflie 2.x. Copy this file and edit it; docs/config.md lists every key.
/**:
  ros__parameters:
    vehicle:
      name: crazyflie  # give each airframe its own: saved models are tied to it
      kind: crazyflie
      mass: 0.032      # kg, with battery and markers
    # crazyflie:
    #   uri: radio://DONGLE/CHANNEL/2M/ADDRESS  # nothing connects until this is set
    #   full_thrust: 0.48                       # N; 0.72 with the thrust upgrade, 0.8 brushless
    # pose:
    #   topic: /vrpn_mocap/NAME/pose
    room:
      low: [-2.0, -2.0, 0.0]
      high: [2.0, 2.0, 2.5]
    simulator:
      estimator_rate: 0.4  # the stock firmware's complementary filter
    baseline:
      estimator_rate: 0.4  # set 0 with a Kalman estimator that is given poses
