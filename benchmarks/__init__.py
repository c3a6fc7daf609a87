"""Speed and memory, measured beside a peer. Run `make bench`."""
