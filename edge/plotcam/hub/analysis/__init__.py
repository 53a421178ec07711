"""From readings to each plot's days, and from those to a ranking of genotypes."""
