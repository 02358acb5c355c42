"""Where `encodings` looks for the Taiwanese codecs."""

from _cjk import getcodec

__all__ = ["getcodec"]
