from stream_app.ranking.schedule import Schedule


def after_one_batch(seconds, cpu_seconds):
    schedule = Schedule()
    schedule.add("board", deadline=9)
    assert schedule.start(0, most=10) == ["board"]
    assert not schedule.idle
    schedule.finish(seconds, {"board": cpu_seconds})
    assert schedule.idle
    return schedule


def test_cheap_work_is_done_again_soon():
    schedule = after_one_batch(0.01, cpu_seconds=0.001)
    schedule.add("board", deadline=9)
    assert schedule.start(0.1, most=10) == ["board"]


def test_costly_work_waits_as_long_as_its_first_deadline_allows():
    schedule = after_one_batch(2, cpu_seconds=1)
    schedule.add("board", deadline=11)
    schedule.add("board", deadline=15)
    assert schedule.start(6.5, most=10) == []
    assert schedule.start(7, most=10) == ["board"]


def test_a_large_board_is_timed_apart_from_the_small_ones_and_holds_none_of_them_up():
    schedule = Schedule()
    for board in ("small", "large", "tiny"):
        schedule.add(board, deadline=9)
    assert len(schedule.start(0, most=10)) == 3
    schedule.finish(2.04, {"small": 0.01, "large": 1, "tiny": 0.01})
    for board, deadline in [("small", 10), ("tiny", 11), ("large", 12)]:
        schedule.add(board, deadline)
    assert [schedule.start(now, most=10) for now in (7.9, 8)] == [[], ["small", "tiny"]]
    schedule.finish(8.04, {"small": 0.01, "tiny": 0.01})
    assert schedule.start(8.04, most=10) == ["large"]


def test_a_hurry_takes_the_most_urgent_whatever_the_cost():
    schedule = after_one_batch(2, cpu_seconds=1)
    for board, deadline in [("late", 30), ("soon", 10), ("next", 20)]:
        schedule.add(board, deadline)
    assert schedule.start(2, most=2, hurry=True) == ["soon", "next"]


def test_while_patient_a_deadline_does_not_cut_the_rest_short():
    schedule = Schedule()
    schedule.add("large", deadline=0)
    schedule.start(0, 1)
    schedule.finish(1, {"large": 1})
    schedule.add("large", deadline=9)
    assert [schedule.start(now, 1, patient=True) for now in (20, 32)] == [[], ["large"]]
