"""Iron deficiency chlorosis from one photo."""
