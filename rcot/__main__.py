import sys

from rcot.cli import main

sys.exit(main())
