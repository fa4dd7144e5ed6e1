"""The things that a user does, each from files to files. The command line and the pytest plugin share them."""
