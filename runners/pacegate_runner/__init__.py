"""All that runs on a build machine."""
