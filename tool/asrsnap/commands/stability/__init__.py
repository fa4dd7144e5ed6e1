"""`asrsnap stability`: measuring a model's own noise."""
