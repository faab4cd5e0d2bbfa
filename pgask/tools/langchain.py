"""Tools for LangChain. Needs the extra "langchain"."""

from langchain_core.tools import BaseTool, StructuredTool

from pgask.client import Client
from pgask.tools import MAX_ROWS, tool_functions


def make_tools(client: Client, *, max_rows: int = MAX_ROWS) -> list[BaseTool]:
    return [StructuredTool.from_function(function) for function in tool_functions(client, max_rows)]
