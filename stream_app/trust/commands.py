"""Commands for people to paste into a shell. Whoever sends ratings chooses the ids, so no id may act as code there."""

import json
import shlex


def exclude_command(item: str, start: str, end: str) -> str:
    if "\0" in item:  # a shell would cut the id short, and so exclude another item
        event = json.dumps({"action": "exclude", "item": item, "from": start, "to": end})
        return f"echo {quoted(f'No command line can hold this id. Send this event: {event}')}"
    period = f"--from {start} --to {end}"
    if item.startswith("-"):
        return f"pundit exclude {period} -- {quoted(item)}"
    return f"pundit exclude {quoted(item)} {period}"


def quoted(text: str) -> str:
    r"""What cannot be seen is spelled out, since a terminal acts on a pasted control character even within quotes.

    >>> print(quoted("B00ABC"), quoted("a $(b)"), quoted("=a"), quoted("a\x03'b"))
    B00ABC 'a $(b)' '=a' $'a\003\047b'
    """
    if not text.isprintable():
        return f"$'{''.join(map(_spelled, text))}'"
    word = shlex.quote(text)
    return f"'{word}'" if word.startswith("=") else word  # zsh reads =a as the path of the program a


def _spelled(character: str) -> str:
    if character.isprintable() and character not in "\\'!":
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode())
