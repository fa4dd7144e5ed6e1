"""Terminal, Markdown, HTML and JSON. Each only renders what the judge found."""
