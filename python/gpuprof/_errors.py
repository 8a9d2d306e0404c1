"""What the package raises, and what it warns of."""


class Error(Exception):
    """A mistake in a call or a file. Its text says what happened, and what to do about it."""


class MissingDataWarning(UserWarning):
    """Something was not recorded, or recording did not end as asked. The program goes on."""
