"""`Sayso` and `AsyncSayso`, which share all their logic and differ only in how they wait."""
