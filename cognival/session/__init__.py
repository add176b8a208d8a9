"""The user directory: configurations, imported data and runs."""
