import sys

from termdemo.cli import main

sys.exit(main())
