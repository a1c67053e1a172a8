"""The argument and options of the commands that read a file of ratings."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from stream_app.inputs.file_options import FileOptions

__all__ = ["FORMS", "File", "FileOptions"]

FORMS = "CSV, TSV, ::, JSON Lines or Parquet, gzipped or not; - for standard input."
File = Annotated[Path, Argument(metavar="FILE", help=FORMS, show_default=False)]
