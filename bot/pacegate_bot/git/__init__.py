"""Git operations on disposable bare mirrors of repositories. Nothing here uses a checkout."""
