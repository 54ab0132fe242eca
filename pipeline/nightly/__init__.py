"""The schedule, and what tells a monitor that it is well."""
