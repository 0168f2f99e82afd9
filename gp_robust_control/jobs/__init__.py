"""What users do with the package: `Autopilot`, the mission, learning from logs, and replay."""
