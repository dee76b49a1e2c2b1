"""The same as `crawler downloader`."""

import sys

from crawler.cli import main

if __name__ == "__main__":
    main(["downloader", *sys.argv[1:]])
