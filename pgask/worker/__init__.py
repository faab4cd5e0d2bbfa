"""The engines' own process. Their work holds the interpreter's lock, and the relay must not wait for it."""
