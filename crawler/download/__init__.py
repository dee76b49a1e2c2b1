"""The downloader: leases in, pages out."""
