"""Questions, answers and the rules between them. Nothing here does I/O or reads a clock."""
