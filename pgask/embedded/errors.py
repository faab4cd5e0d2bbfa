"""The one kind of failure that this package raises."""


class EmbeddedError(Exception):
    """Something embedded could not be fetched or started. The text gives the cause, then the fix."""

    def __init__(self, message: str, *, hint: str, detail: str = "") -> None:
        lines = [message, f"DETAIL:  {detail}" if detail else "", f"HINT:  {hint}"]
        super().__init__("\n".join(filter(None, lines)))
        self.message = message
        self.detail = detail
        self.hint = hint
