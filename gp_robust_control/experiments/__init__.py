"""Missions, campaigns, the papers' experiments and benchmarks."""
