"""One exception for each of the C++ API's `Error::Kind`s."""


class Error(Exception):
    """The base of rlx's exceptions."""


class InvalidError(Error, ValueError):
    """The model, an input or an option is wrong."""


class UnsupportedError(Error, NotImplementedError):
    """The model or the request is valid, but rlx cannot serve it."""


class InternalError(Error, RuntimeError):
    """rlx has a bug."""


class NotCachedError(Exception):
    """A session that was told not to compile would have to. Only the launcher meets it."""
