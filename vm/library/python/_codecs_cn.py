"""Where `encodings` looks for the Chinese codecs."""

from _cjk import getcodec

__all__ = ["getcodec"]
