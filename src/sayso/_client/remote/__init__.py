"""The back end that is a `sayso serve`, reached over HTTP."""
