"""The entry point, the grammar, and the interactive prompt."""
