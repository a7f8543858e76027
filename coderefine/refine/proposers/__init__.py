"""Who proposes patches. Each file holds one kind, and `protocol` what they have in common."""
