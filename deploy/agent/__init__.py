"""The part of a `fab` command that runs on a host, with the standard library alone.

It arrives with each request, so a host holds no copy that could be out of date. A switch that has begun ends on the
host, going back included, even if the operator's connection breaks.
"""
