"""`ucd_3_2_0` gives the properties that characters had then."""

import unicodedata

for database in unicodedata.ucd_3_2_0, unicodedata:
    print(database.category("\xad"), database.bidirectional("+"), database.mirrored("\u0f3a"))
    print(database.decimal("\xb2", None), database.numeric("\u09f4"), database.digit("\u07c1"))
    print(database.east_asian_width("\u231a"), ascii(database.normalize("NFC", "\U0002f868")))
