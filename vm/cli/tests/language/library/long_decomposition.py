# A long text is decomposed in pieces, and marks must still be put in order across them.
import unicodedata

UNITS = ["é\u0323x", "\uff9e\u0334\u0301", "a\u0f73\u0f71", "\ufdfa한", "\ud800\u0301\u0323.", "plain ©"]
for form in ["NFD", "NFKD"]:
    for unit in UNITS:
        unit = "-" + unit * 3
        whole = unicodedata.normalize(form, unit * 70_000)
        print(form, len(whole), whole == unicodedata.normalize(form, unit) * 70_000)
