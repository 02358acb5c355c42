import datetime
import unicodedata

for text in ("plain é text", "e\u0301 and a\u0323\u0307.", "\u0301ﬁ\ud800\xa0", "\u1100\u1161 Å" * 9):
    for form in ("NFC", "NFD", "NFKC", "NFKD"):
        normal = unicodedata.normalize(form, text)
        print(ascii(normal[-12:]), len(normal), unicodedata.is_normalized(form, text))

moment = datetime.datetime(987, 3, 4, 5, 6, 7)
for pattern in ("%Y-%m-%d %H:%M:%S", "%y%%%d %b é", "%-d %%Y", "100%%", ""):
    print(moment.strftime(pattern))
print(datetime.time(1, 2).strftime("%Y %H.%M"), moment.replace(tzinfo=datetime.UTC).tzname())
print(hash(moment) == hash(moment.replace(fold=1)), hash(moment) != hash(moment.replace(day=5)))
