"""The interpreter of a live session, whose variables last from run to run."""
