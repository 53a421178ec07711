"""The work on pictures, which the daemon leaves to a child process.

The daemon imports `jobs` and `process`. Only the child loads `local` and `sources`.
"""
