"""The flight core: one period from a pose to a limited command, for any controller and vehicle."""
