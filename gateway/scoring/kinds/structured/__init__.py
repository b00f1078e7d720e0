"""JSON answers and tool calls, compared field by field."""
