"""`asrsnap rename` and `asrsnap remove`: a clip, together with all that is kept under its id."""
