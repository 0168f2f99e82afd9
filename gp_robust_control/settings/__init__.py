"""The one validated config schema, and its loader."""

from gp_robust_control.settings.loader import SHIPPED, load_config, updated
from gp_robust_control.settings.schema import Config

__all__ = ["SHIPPED", "Config", "load_config", "updated"]
