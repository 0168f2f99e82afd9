"""The rclpy nodes, and the graph that they form."""
