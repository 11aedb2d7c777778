"""The text of a build's comment and check runs, including benchmark verdicts."""
