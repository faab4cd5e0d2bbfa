"""The log: one line an event, on standard error."""

import logging
import sys
from typing import Literal

import structlog
from pydantic import BaseModel, Field
from structlog import processors
from structlog.typing import Processor


class LogSettings(BaseModel):
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="Least severe events to log.")
    log_format: Literal["auto", "json", "text"] = Field(
        "auto", description="Form of the log: json, text, or auto, which is text on a terminal and JSON elsewhere."
    )


def configure_logs(settings: LogSettings) -> None:
    terminal = sys.stderr.isatty()
    renderer: Processor = structlog.dev.ConsoleRenderer(
        colors=terminal, exception_formatter=structlog.dev.plain_traceback, repr_native_str=True
    )
    if settings.log_format == "json" or (settings.log_format == "auto" and not terminal):
        renderer = processors.JSONRenderer()
    structlog.configure(
        # Tracebacks as plain text, since other forms show local variables, and with them passwords.
        processors=[processors.add_log_level, processors.TimeStamper("iso"), processors.format_exc_info, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # It would print drafts that it cannot parse.
