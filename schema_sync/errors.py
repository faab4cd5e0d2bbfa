"""The two ways in which the schema index fails."""


class NotInstalledError(Exception):
    """Schema ask is missing, or the service login lacks its grants. The message says which, and the fix."""


class IndexUnavailableError(Exception):
    """The server or the embedder failed. Another try may work."""
