"""The runner and all else that runs on a build machine. The service imports its protocol and its helpers."""
