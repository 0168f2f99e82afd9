"""Scores, figures and a page for recorded flights."""

from gp_robust_control.report.document import Report, write_report

__all__ = ["Report", "write_report"]
