"""The same as `crawler parser`."""

import sys

from crawler.cli import main

if __name__ == "__main__":
    main(["parser", *sys.argv[1:]])
