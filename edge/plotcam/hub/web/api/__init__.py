"""The JSON API. /openapi.json describes it, and /api shows that description."""
