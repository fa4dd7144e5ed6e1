"""`asrsnap init`: starting a project."""
