# A Crazyflie 2.x. Copy this file and edit it; docs/config.md lists every key.
/**:
  ros__parameters:
    vehicle:
      name: crazyflie  # give each airframe its own: saved models are tied to it
      kind: crazyflie
      mass: 0.032      # kg, with battery and markers
    room:
      low: [-2.0, -2.0, 0.0]
      high: [2.0, 2.0, 2.5]
