"""The client of an OpenAI-compatible endpoint."""

from urllib.parse import urlsplit

import openai


def open_endpoint(url: str, api_key: str | None) -> openai.AsyncOpenAI:
    """It has no timeout, since keep-alives defeat one. The caller's deadline cancels a request instead."""
    # What is meant for this machine must not take a detour through HTTP_PROXY.
    http = openai.DefaultAsyncHttpxClient(trust_env=urlsplit(url).hostname not in ("127.0.0.1", "::1", "localhost"))
    # The client insists on a key, and would otherwise look for one in the environment.
    return openai.AsyncOpenAI(base_url=url, api_key=api_key or "none", timeout=None, http_client=http)
