"""What `make run` and a Hugging Face Space start: the same as `termdemo serve`."""

import sys

from termdemo.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
