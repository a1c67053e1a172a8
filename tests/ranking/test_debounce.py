from stream_app.ranking.debounce import Debounce


def test_nothing_is_due_without_a_change():
    assert not Debounce(0.1, 1).due(1e9)


def test_due_after_a_quiet_spell():
    debounce = Debounce(0.25, 2)
    debounce.touch(10)
    debounce.touch(10.125)
    assert (debounce.due(10.25), debounce.due(10.375)) == (False, True)
    debounce.clear()
    assert not debounce.due(20)


def first_due_under_steady_traffic(refresh_seconds):
    debounce = Debounce(0.25, 2)
    for tick in range(100):
        debounce.touch(tick / 8)
        if debounce.due(tick / 8, refresh_seconds):
            return tick / 8


def test_steady_traffic_waits_no_longer_than_max_wait_with_the_refresh_included():
    assert [first_due_under_steady_traffic(seconds) for seconds in (0, 0.5)] == [2, 1.5]


def test_a_slow_refresh_does_not_run_back_to_back():
    assert first_due_under_steady_traffic(30) == 1
