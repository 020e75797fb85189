"""What an executor can come back with, besides a result."""


class Unanswered(Exception):
    """The call was sent, or may have been, and no usable answer came. It may have taken effect."""
