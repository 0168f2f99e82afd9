# A Parrot AR.Drone 2.0. Copy this file and edit it; docs/config.md lists every key.
/**:
  ros__parameters:
    vehicle:
      name: ardrone  # give each airframe its own: saved models are tied to it
      kind: ardrone
      mass: 0.46     # kg, with battery, hull and markers
    # ardrone:
    #   address: ADDRESS  # nothing connects until this is set
    # pose:
    #   topic: /vrpn_mocap/NAME/pose
    room:
      low: [-2.0, -2.0, 0.0]
      high: [2.0, 2.0, 2.5]
    simulator:
      delay: 0.08
      motor_lag: 0.05
      attitude_frequency: 10.0
      attitude_damping: 0.7
      attitude_gain: 1.1
      drag: 0.5
