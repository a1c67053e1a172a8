"""The command of an alert, as a real shell reads it."""

import json
import subprocess

from stream_app.trust.commands import exclude_command

IDS = ["a b", "it's", "$(echo x)`y`", "-n", "=ls", "~", "*", "a\\'; b", "!!", "a\r\nb", "\x1b[201~\x03'\\!1", "\u202eé"]


def run(command):
    script = 'pundit() { printf "%s\\0" "$@"; }; ' + command
    return subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode()


def test_a_shell_gets_the_id_whole_and_the_terminal_no_control_character():
    for item in IDS:
        command = exclude_command(item, "A", "B")
        assert command.isprintable()
        assert set(run(command).split("\0")[:-1]) - {"--"} == {"exclude", item, "--from", "A", "--to", "B"}


def test_an_id_that_no_shell_can_pass_on_gets_its_event_instead():
    said = run(exclude_command("a\0'b", "A", "B"))
    assert json.loads(said[said.index("{") :]) == {"action": "exclude", "item": "a\0'b", "from": "A", "to": "B"}
