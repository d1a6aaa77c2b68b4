"""Pictures, videos and pages made from results."""
