"""`pacegate doctor`: checks an installation, and gives a remedy for each fault. Start reading at run_checks.py."""
