"""Benchmarks of how memory, speed and queues grow with the job."""
