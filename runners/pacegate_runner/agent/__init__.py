"""The runner agent: claims jobs from the service, runs them and reports. Start reading at runner.py."""
