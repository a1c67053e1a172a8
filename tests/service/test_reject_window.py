from stream_app.service.rejects import RejectWindow
from stream_app.store.status import RecentRejects


def test_rejects_are_told_for_a_minute():
    window = RejectWindow()
    seen = [window.measure(second, 10 * second, 5 * (second >= 100), "why") for second in range(200)]
    assert seen == [None] * 100 + [RecentRejects(5, 600, "why")] * 60 + [None] * 40
