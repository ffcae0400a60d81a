"""Stands in for IPython where a run has displays, so that `from IPython.display import ...` works."""

# Libraries that find IPython imported ask for these two.
version_info = (9, 0, 0)


def get_ipython() -> None:
    """There is no interactive shell."""
