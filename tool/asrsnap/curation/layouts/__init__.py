"""The ways that speech corpora are laid out. Each reader only parses: it runs no command and fetches no URL."""
