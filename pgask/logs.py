"""The log: one line an event, on standard error."""

import logging
import sys
from typing import Literal

import structlog
from pydantic import BaseModel, Field


class LogSettings(BaseModel):
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="Least severe events to log.")


def configure_logs(settings: LogSettings) -> None:
    # Plain tracebacks, since rich ones show local variables, and with them passwords.
    renderer = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback, repr_native_str=True
    )
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # It would print drafts that it cannot parse.
