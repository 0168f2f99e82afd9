"""From raw poses to the filtered state."""
