"""Readers of human data."""
