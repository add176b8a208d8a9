"""Each command, declared once. Nothing below this package prints or prompts."""
