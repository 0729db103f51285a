"""`python -m fpgafit`."""

import sys

from fpgafit.cli.main import main

sys.exit(main())
