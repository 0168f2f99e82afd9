"""From a reference and the state to a command."""
