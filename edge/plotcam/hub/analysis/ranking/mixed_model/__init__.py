"""The mixed model of one treatment. It loads numpy and scipy, so import it only to fit."""
