"""The `pacegate` command line, and the tools behind it: setup, doctor, the Prow import and the playground."""
