"""Colours, from the terminal's own palette so that they suit light and dark themes."""

from prompt_toolkit.styles import Style

STYLE = Style.from_dict(
    {
        "prompt": "ansicyan bold",
        "command": "bold",
        "parameter": "ansicyan",
        "hint": "ansibrightblack",
        "bar": "reverse",
        "problem": "ansired bold",
    }
)
