import pytest

from stream_app.ingest.pace import Pace


def pace_after(*durations, is_light=True):
    """The last of these batches starts at 100."""
    pace = Pace()
    for seconds in durations:
        pace.start(is_light, 100)
        pace.finish(100 + seconds)
    return pace


def test_the_first_batch_starts_at_once():
    assert Pace().next_at(is_light=True) < 0


@pytest.mark.parametrize(("seconds", "next_at"), [(0.005, 100.1), (0.05, 100.4), (30, 101)])
def test_light_batches_take_an_eighth_of_the_time_within_bounds(seconds, next_at):
    assert pace_after(seconds, seconds).next_at(is_light=True) == pytest.approx(next_at)


@pytest.mark.parametrize("durations", [(0.5,), (0.005, 0.5), (0.5, 0.5, 0.005)])
def test_only_two_slow_batches_in_a_row_delay_the_next(durations):
    assert pace_after(*durations).next_at(is_light=True) == pytest.approx(100.1)


def test_a_burst_is_not_held_back_and_does_not_delay_the_records_after_it():
    assert pace_after(0.1, 0.1).next_at(is_light=False) == pytest.approx(100.1)
    assert pace_after(5, 5, is_light=False).next_at(is_light=True) == pytest.approx(100.1)


@pytest.mark.parametrize(("now", "pause"), [(100.1, 0.25), (100.65, 0.05), (100.75, 0), (101, 0)])
def test_fetches_pause_until_shortly_before_a_light_batch(now, pause):
    assert pace_after(0.1, 0.1).fetch_pause(is_light=True, is_behind=False, now=now) == pytest.approx(pause)


@pytest.mark.parametrize(("is_light", "is_behind"), [(False, False), (True, True)])
def test_fetches_do_not_pause_in_a_burst_or_behind_the_log(is_light, is_behind):
    assert pace_after(0.1, 0.1).fetch_pause(is_light, is_behind, now=100.1) == 0
