"""The photo survey of iron deficiency chlorosis (IDC)."""
