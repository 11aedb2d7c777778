"""Turns Prow's settings into a Pacegate config. Start at `table.py`."""
