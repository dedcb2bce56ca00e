"""Each module here is a section: `run(stage: Stage) -> Iterator[Table]` is all that it needs.

A section leaves the stage as it found it, and stops the servers that it started.
"""
