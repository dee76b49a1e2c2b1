"""May this host be asked now? Pace, robots.txt, and the health of sites and proxies."""
