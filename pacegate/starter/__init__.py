"""`pacegate init`: drafts a first OWNERS file and config from a repository's files and history."""
