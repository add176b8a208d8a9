"""Embeddings, sources, their readers and downloads."""
