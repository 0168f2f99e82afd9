"""Bags and CSV logs: writing, reading and diagnosis. Nothing here needs ROS."""
