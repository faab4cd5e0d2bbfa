"""Commands, the embedded PostgreSQL and model, and the demo."""
