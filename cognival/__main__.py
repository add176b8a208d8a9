import sys

from cognival.shell.main import main

sys.exit(main())
