"""Requests over time, with the clock passed in."""

import json

import msgspec

from stream_app.ranking.live import LiveBoard, moves
from stream_app.settings import Settings
from stream_app.store.publisher import Asked
from tests.harness.boards import put, set_hidden

NOW = 1_800_000_000


class Told:
    """Stands where the draft would, and keeps what readers and consumers were told."""

    def __init__(self):
        self.needs, self.heard, self.most_open = {}, [], 0

    def requests(self, board, missing, asked, closed):
        self.needs = {item: n for item, n in (self.needs | missing).items() if item not in closed}
        self.most_open = max(self.most_open, len(self.needs))

    def events(self, destination, events):
        self.heard += [json.loads(value) for _, value in events]


class Scene:
    def __init__(self, **ranking):
        settings = msgspec.convert({"ranking": {"c": 1, "epsilon": 0.1, "remind_after": 60} | ranking}, Settings)
        self.live, self.told = LiveBoard("all", settings), Told()

    def at(self, second, **counts):
        """Set some items' counts (None takes one off the board), and return the events that follow."""
        put(self.live, counts)
        self.live.requests.review(NOW + second)
        while len(self.live.requests.queue):
            self.live.requests.write(self.told, 1, second, NOW + second)
        heard, self.told.heard = self.told.heard, []
        return [(event["item"], event.get("reason", event["missing"])) for event in heard]


def fives(count):
    return [0, 0, 0, 0, count]


def test_a_request_opens_closes_and_opens_again():
    scene = Scene()
    assert scene.at(0, A=fives(1), B=fives(10)) == [("A", 9)]
    assert scene.at(1, A=fives(10)) == [("A", "enough")]
    assert scene.at(2, A=fives(9)) == [("A", 1)]
    assert scene.at(3, A=None) == [("A", "removed")]
    assert scene.told.needs == {}


def test_only_an_item_whose_count_changed_is_asked_for_again_and_not_too_soon():
    scene = Scene()
    scene.at(0, A=fives(1), B=fives(1))
    assert scene.at(10, A=fives(4)) == []
    assert (scene.told.needs, scene.live.requests.review_at) == ({"A": 6, "B": 9}, NOW + 60)
    assert scene.at(59) == []
    assert scene.at(60) == [("A", 6)]
    assert scene.at(1000) == []


def test_hiding_closes_and_showing_reopens_with_the_counts_kept():
    scene = Scene()
    scene.at(0, A=fives(1))
    set_hidden(scene.live, "A", True)
    assert scene.at(1, A=fives(3)) == [("A", "hidden")]
    set_hidden(scene.live, "A", False)
    assert scene.at(2) == [("A", 7)]


def test_a_cap_keeps_the_best_prospects_and_holds_at_every_moment():
    scene = Scene(max_requests=2)
    assert scene.at(0, poor=[3, 0, 0, 0, 0], lucky=fives(1), strong=[0, 0, 0, 1, 6]) == [("lucky", 9), ("strong", 3)]
    assert scene.at(1, twin=fives(1)) == []
    assert scene.at(2, better=fives(4)) == [("lucky", "displaced"), ("better", 6)]
    assert scene.at(3, strong=fives(10), twin=None) == [("strong", "enough"), ("lucky", 9)]
    assert scene.told.most_open == 2


def test_a_score_board_asks_as_any_other_and_its_mean_displaces_no_request():
    scene = Scene(model="score", max_requests=1)
    assert scene.at(0, lucky=fives(1), good=[0, 0, 0, 6, 0], big=[900, 0, 0, 0, 0]) == [("good", 4)]
    assert scene.at(1, big=fives(900)) == []  # though `lucky` now has the higher score
    assert scene.at(2, good=[0, 0, 0, 10, 0]) == [("good", "enough"), ("lucky", 9)]


def test_a_new_ranker_repeats_only_what_new_settings_change():
    scene = Scene()
    scene.live.requests.restore(
        {"same": (9, Asked(NOW, 9, 10)), "stricter": (4, Asked(NOW, 4, 5)), "left": (9, Asked(NOW, 9, 10))}
    )
    assert scene.at(1, same=fives(1), stricter=fives(1)) == [("left", "removed"), ("stricter", 9)]


def test_turning_requests_off_closes_them():
    scene = Scene(requests=False)
    scene.live.requests.restore({"A": (9, Asked(NOW, 9, 10))})
    assert scene.at(0, A=fives(1), B=fives(1)) == [("A", "removed")]


def test_moves_name_entries_exits_and_swaps_only():
    found = [msgspec.to_builtins(move) for move in moves(["A", "B", "C"], ["A", "C", "D"])]
    assert found == [
        {"item": "C", "from": 3, "to": 2},
        {"item": "D", "from": None, "to": 3},
        {"item": "B", "from": 2, "to": None},
    ]


def test_new_requests_overtake_updates_and_every_update_gets_its_turn():
    scene = Scene()
    scene.at(0, A=fives(1), B=fives(1), C=fives(1))
    for count in (2, 3, 4):  # each pass is cut short after one item
        put(scene.live, dict.fromkeys("ABC", fives(count)))
        scene.live.requests.review(NOW)
        scene.live.requests.write(scene.told, 1, count, NOW)
    assert scene.told.needs == {"A": 8, "B": 7, "C": 6}
    put(scene.live, {"new": fives(1)})
    scene.live.requests.review(NOW)
    assert (scene.live.requests.urgent, scene.live.board.ids[scene.live.requests.queue[0]]) == (1, "new")
