"""The rules. Importing a module makes its rules known, and reports give their findings in this order."""

from importlib import import_module

for _module in ("words", "keywords", "formatting", "speakers", "word_times", "sets", "live", "limits"):
    import_module(f"{__name__}.{_module}")
