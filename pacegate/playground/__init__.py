"""A stand-in GitHub, and the harness that runs the real service against it for the demo, rehearsals and tests."""
