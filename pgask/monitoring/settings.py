"""Settings of the HTTP endpoint."""

from pydantic import BaseModel, Field


class MonitorSettings(BaseModel):
    monitor: str = Field(
        "127.0.0.1:9543", description="Address for /metrics, /healthz and /readyz, as host:port, or off."
    )
