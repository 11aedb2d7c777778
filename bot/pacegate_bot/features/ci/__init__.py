"""Which jobs run and when, their reports, and the results of external CI."""
