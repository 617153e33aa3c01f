"""Messages generated from proto/farpoint/v1; docs/api.md has the command."""
