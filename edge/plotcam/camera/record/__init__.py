"""From a slot to its row in the log, and its frame on the card."""
