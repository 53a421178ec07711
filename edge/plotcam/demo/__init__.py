"""A field's day on a fast clock, through real daemons, a real broker and the real hub."""
