"""Reads the test and coverage reports that a job writes."""
