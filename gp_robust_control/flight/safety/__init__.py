"""What watches the flight, and what brings the vehicle down."""
