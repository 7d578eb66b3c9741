from serving import url  # noqa: F401
