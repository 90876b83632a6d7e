"""`python -m gridlark` is the `gridlark` command."""

import sys

from _gridlark import main

sys.exit(main())
