"""The files that `asrsnap init` adds to a repository."""
