"""The evidence for our claims: campaigns, peers, the papers' experiments and benchmarks."""
