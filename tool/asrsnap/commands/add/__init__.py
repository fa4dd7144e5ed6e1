"""`asrsnap add`: importing a corpus, however it is laid out."""
