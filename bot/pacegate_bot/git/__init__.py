"""Disposable bare mirrors, read without a checkout."""
