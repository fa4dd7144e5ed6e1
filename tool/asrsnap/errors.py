"""The one error that users see. Its message gives the place, the value found and the fix."""


class AsrsnapError(Exception):
    """Bad input or a failed step. The command line prints it without a traceback and exits 2."""


class SyncError(AsrsnapError):
    """What DVC holds for a private project is missing or out of date. The message never quotes speech."""
