"""Behavioural tasks, one module or folder each."""
