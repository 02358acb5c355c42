"""Where `encodings` looks for the Japanese codecs."""

from _cjk import getcodec

__all__ = ["getcodec"]
