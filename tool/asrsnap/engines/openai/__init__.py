"""The `openai` engine: an OpenAI-compatible server."""
