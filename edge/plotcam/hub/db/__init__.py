"""All of the hub's SQL, behind typed functions: a module for each table, or group of tables.

Times are stored as Unix seconds, and days as local ISO dates. A function that writes also marks, in
the same commit, the days and rankings that it outdates. No function takes a piece of SQL.
"""
