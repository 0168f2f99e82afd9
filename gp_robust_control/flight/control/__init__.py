"""The controller stage: what a controller is, how it is guarded, and which one is in charge."""
