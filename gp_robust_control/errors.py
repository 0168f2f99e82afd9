"""The error that every reader of outside input raises."""


class InputError(ValueError):
    """A config, log, model, message or argument cannot be used. The text names the cause."""
