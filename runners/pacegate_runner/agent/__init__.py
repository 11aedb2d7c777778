"""The runner: claims a job, checks it out, runs it and reports."""
