"""Where `encodings` looks for the codec of Hong Kong."""

from _cjk import getcodec

__all__ = ["getcodec"]
