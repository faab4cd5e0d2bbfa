"""The wire: framing, relay, TLS, spotting ASK, and probing on the caller's connection."""
