"""Runs suites that others wrote, directly and through the proxy, to show that a client cannot tell the two apart."""
