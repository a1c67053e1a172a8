"""How a file is to be read, beyond what the settings say."""

import re
from dataclasses import dataclass

from msgspec import structs

from stream_app.errors import BadInput
from stream_app.settings import Input, Settings
from stream_app.settings.source import Fields, Weight

# The two columns that a survey gains. Their names read well in "item from ...".
SURVEY_ITEM = "the columns' names"
SURVEY_RATING = "their cells"


@dataclass(frozen=True)
class Reading:
    named: tuple[str, ...] = ()  # the fields that the caller named, which a table must then have
    columns: tuple[str, ...] = ()  # of a table with no header
    counts: tuple[str, ...] = ()  # the columns of a histogram, lowest level first
    weights: tuple[str, ...] = ()  # the same of confidence weights
    needs_weight: bool = False  # whether the caller named its column, which a default then does not excuse
    wide: str | None = None  # the pattern of a survey's columns that are items
    skip_bad: bool = False
    as_trials: bool = False  # whether the caller keeps every repeat, whatever input.repeats says

    def source(self, settings: Settings) -> Input:
        """The settings without the fields that counts or weights stand in for."""
        source = settings.input
        scale = settings.scale
        for option, columns in (("--counts", self.counts), ("--confidence", self.weights)):
            if columns and len(columns) != scale.levels:
                raise BadInput(
                    f"{option} names {len(columns)} columns, but the scale {scale} has {scale.levels} levels. "
                    "Name one for each level, lowest first, or set --scale."
                )
        if self.wide:
            if self.counts or self.weights or {"item", "rating"} & set(self.named):
                raise BadInput("--wide does not go with --item, --rating, --counts or --confidence. Leave one out.")
            fields = structs.replace(source.fields, item=SURVEY_ITEM, rating=SURVEY_RATING, confidence="")
            return structs.replace(source, fields=fields)
        if self.counts:
            unread = dict.fromkeys(Fields.__struct_fields__, "")
            fields = structs.replace(Fields(**unread), item=source.fields.item, ts=source.fields.ts or "")
            return structs.replace(source, fields=fields, actions={}, weight=Weight())
        if self.weights:
            return structs.replace(source, fields=structs.replace(source.fields, confidence=""))
        return source


def option_for(field: str) -> str:
    return "--" + field.replace("_", "-")


def for_files(message: str) -> str:
    """Name the options that stand for the settings."""
    setting = r"(?:scale\.(?=labels)|input\.(?=unrated)|input\.fields\.)(\w+)(?: =)?"
    message = re.sub(setting, lambda found: option_for(found[1]), message)
    message = message.replace("input.weight.field", "--weight").replace("input.weight.", "--weight-")
    message = message.replace('add "" to --unrated', 'give --unrated ""')
    return message.replace("check scale", "check --scale").replace("; check input.format", "")
