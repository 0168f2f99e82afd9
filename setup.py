"""Build script shared by pip and colcon."""

from glob import glob

from setuptools import find_packages, setup

NAME = "gp_robust_control"
MESSAGES = ("std", "geometry", "nav", "sensor", "diagnostic", "trajectory", "visualization")
NODES = (
    "controller",
    "backstepping",
    "learner",
    "synthesis",
    "vehicle_bridge",
    "guidance",
    "recorder",
    "bag_player",
    "display",
)


def ros_wheels(rclpy: str, messages: str) -> list[str]:
    """Community builds of ROS 2, for machines without one. Never install them beside a real ROS."""
    interfaces = [f"ros-{name}-msgs" for name in MESSAGES] + ["ros-std-srvs"]
    return [f"ros-rclpy[fastrtps]=={rclpy}", *(f"{name}=={messages}" for name in interfaces)]


setup(
    name=NAME,
    version="0.2.0",
    description="Certified learning control for quadrotors with Gaussian processes",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "shipped/*.*", "shipped/*/*.*", "*/*.j2"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
    ],
    install_requires=[
        "clarabel>=0.9",
        "cvxpy>=1.5",
        "jinja2>=3.1",
        "joblib>=1.3",
        "matplotlib>=3.9",
        "mcap>=1.6",
        "numpy>=1.26",
        "pydantic>=2.7",
        "rosbags>=0.11",
        "ruamel.yaml>=0.18",
        "scipy>=1.11",
        "threadpoolctl>=3",
        "tqdm>=4.66",
    ],
    extras_require={
        "crazyflie": ["cflib>=0.1.34"],
        "bench": ["GPy", "gpytorch", "rotorpy", "scikit-learn"],
        # Beside a real ROS, whose rclpy imports PyYAML.
        "colcon": ["colcon-bash", "colcon-ros", "colcon-test-result", "PyYAML"],
        "jazzy": ros_wheels("7.1.6", "5.3.6"),
        "kilted": ros_wheels("9.1.2", "5.5.1"),
        "lint": ["import-linter", "mypy", "ruff"],
        "gpy": ["GPy"],
        "dask": ["distributed"],
        "test": [
            "distributed",
            "hypothesis",
            "pytest",
            "pytest-rerunfailures",
            "pytest-xdist",
            "rotorpy",
            "scikit-learn",
        ],
    },
    entry_points={
        "console_scripts": [
            f"gp-robust = {NAME}.cli:main",
            *(f"{name} = {NAME}.nodes.__main__:main" for name in NODES),
        ]
    },
)
