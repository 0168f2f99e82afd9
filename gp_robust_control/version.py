"""The version, which bags record."""

__version__ = "0.2.0"
