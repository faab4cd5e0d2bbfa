"""Catalog snapshots, embeddings, the pgvector index and the DDL listener."""
