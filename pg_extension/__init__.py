"""The extension's scripts and their installer."""
