"""Accuracy on public question sets, each in its own database or all in "the lake"."""
