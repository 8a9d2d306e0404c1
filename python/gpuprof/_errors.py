"""What the package raises."""


class Error(Exception):
    """A mistake in a call or a file. Its text says what happened, and what to do about it."""
