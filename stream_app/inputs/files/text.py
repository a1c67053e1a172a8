"""Text in the encodings that Windows programs save, as UTF-8."""

from stream_app.errors import BadInput

ENCODINGS = ["utf_16", "cp1252"]


class NoTable(BadInput):
    """A file that holds something else. In a zip or a workbook, such a part is passed over."""


class Recoder:
    """Converts one file, some whole lines at a time. The first text that is not ASCII settles the encoding."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.encoding: str | None = None

    def utf8(self, data: bytes) -> bytes:
        if data.isascii():
            return data
        try:
            text = data.decode(self.encoding or "utf_8")
        except UnicodeDecodeError:
            from charset_normalizer import from_bytes

            best = from_bytes(data, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False).best()
            if best is None or self.encoding:
                raise NoTable(f"{self._name} is not text in one encoding. Save it as CSV in UTF-8.") from None
            self.encoding = best.encoding
            text = str(best)
        self.encoding = self.encoding or "utf_8"
        return data if self.encoding == "utf_8" else text.encode()
