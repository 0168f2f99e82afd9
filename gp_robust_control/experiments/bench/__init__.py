"""Benchmarks. Each is a module here with `run(workload)`, which yields the rows of the table.

A peer runs on the same data in the same process, and its answer is compared with ours.
"""

BENCHMARKS = {
    "latency": "pose in to command out over ROS, against a bare rclpy echo node",
    "update": "80 new samples to certified gains, against scikit-learn, cvxpy and Clarabel",
    "slopes": "a GP's update and slope posterior, against GPy and GPyTorch",
    "hyperparameters": "a maximum-likelihood fit, against scikit-learn",
    "control": "one control step, against RotorPy's SE3Control",
    "simulator": "the built-in simulator, against RotorPy",
    "hour": "update time and memory over an hour of flight in lockstep",
    "logs": "learning from a 40 s log, and from an hour-long bag with a camera",
    "startup": "gp-robust --help",
    "nodes": "each node's memory over an hour of flight in real time (only when named)",
}
DEFAULT = tuple(name for name in BENCHMARKS if name != "nodes")
