"""Files on disk. docs/formats.md describes them; none holds a pickle."""
