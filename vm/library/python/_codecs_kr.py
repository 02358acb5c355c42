"""Where `encodings` looks for the Korean codecs."""

from _cjk import getcodec

__all__ = ["getcodec"]
