"""`asrsnap run`: transcribing what changed."""
