"""Build script shared by pip and colcon."""

from glob import glob

from setuptools import find_packages, setup

NAME = "gp_robust_control"

setup(
    name=NAME,
    version="0.1.0",
    description="Certified learning control for quadrotors with Gaussian processes",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "shipped/*.*", "shipped/*/*.*", "*/*.j2"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}/config", glob("config/*.*")),
    ],
    install_requires=["numpy>=1.26", "scipy>=1.11", "pydantic>=2.7", "ruamel.yaml"],
    entry_points={"console_scripts": ["gp-robust = gp_robust_control.cli:main"]},
)
