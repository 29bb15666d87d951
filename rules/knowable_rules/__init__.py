"""The built-in rules, one to a module, and the table of library behaviour."""
