"""Fitting and comparing IDC classifiers. Needs scikit-learn, and not torch."""
