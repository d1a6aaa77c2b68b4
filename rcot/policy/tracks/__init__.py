"""The `tracks` policy: track every object, write a plan for the query, and run it on the tracks."""
