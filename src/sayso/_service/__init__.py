"""The use cases. Most are functions of a transaction, so that several can share one commit."""
