import sys

from cognival.shell.main import program

sys.exit(program())
