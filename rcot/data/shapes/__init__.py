"""The shapes world: seeded videos with exact masks, an event log, and queries about both."""
