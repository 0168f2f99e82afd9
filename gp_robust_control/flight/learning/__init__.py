"""From samples to models, and from models to gains with certificates."""
