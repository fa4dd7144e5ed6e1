"""Changing many files of a project, all or nothing, whatever stops the program."""
