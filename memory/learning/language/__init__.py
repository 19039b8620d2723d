"""Reading English by rule: sentences, feeling, names and facts. No database."""
