"""The ways in which an evaluation fails, apart from a wrong answer."""


class EvalError(Exception):
    """The run cannot start or go on. The message names the fix."""


class GoldError(Exception):
    """A question's gold cannot be used, so the question is not scored."""


class NotAskedError(Exception):
    """A failure that is not the question's, such as an unreachable model. Another run may do better."""
