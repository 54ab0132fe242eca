"""Which names stand for the same thing: safe merges, and a queue of the rest."""
