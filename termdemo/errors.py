"""Errors whose message is meant for the user: one line, with the value and the remedy."""


class TermdemoError(Exception):
    """Base of every error that termdemo raises on purpose."""


class InputError(TermdemoError, ValueError):
    """A file, array, text or option cannot be used."""


class ModelError(TermdemoError):
    """A model cannot be found, downloaded or loaded."""
