"""Files on disk. docs/architecture.md describes them; none holds a pickle."""
