"""Where `encodings` looks for the ISO-2022 codecs."""

from _cjk import getcodec

__all__ = ["getcodec"]
