"""The clients and caches that the web process and the worker share."""
