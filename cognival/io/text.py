"""Decodes bytes into text."""

from cognival.core.errors import CognivalError

MAX_BYTES = 4 * 2**30
"""The largest file that is read whole."""
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(data: bytes, origin: object = "The file") -> str:
    """Decode with the first encoding that fits. UTF-16 and UTF-32 need their byte-order mark."""
    from charset_normalizer import from_bytes

    # Tables do not look like prose, so no reading is rejected for looking odd.
    readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    if not readings:
        raise CognivalError(f"{origin} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(min(readings, key=lambda reading: ENCODINGS.index(reading.encoding)))
