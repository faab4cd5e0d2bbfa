"""PostgreSQL and a language model that pgask installs and runs itself."""
