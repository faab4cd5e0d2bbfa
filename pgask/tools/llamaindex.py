"""Tools for LlamaIndex. Needs the extra "llamaindex"."""

from llama_index.core.tools import FunctionTool

from pgask.client import Client
from pgask.tools import MAX_ROWS, tool_functions


def make_tools(client: Client, *, max_rows: int = MAX_ROWS) -> list[FunctionTool]:
    return [FunctionTool.from_defaults(function) for function in tool_functions(client, max_rows)]
