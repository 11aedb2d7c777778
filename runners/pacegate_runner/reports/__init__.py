"""What a job's own reports say: failing tests and coverage."""
