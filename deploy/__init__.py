"""What the `fab` commands do. `deploy.agent` runs on the hosts, and the rest on the operator's machine."""
