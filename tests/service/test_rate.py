import pytest

from stream_app.service.rate import Rate


@pytest.mark.parametrize("heartbeat", [0.5, 0.503, 0.55])
def test_a_burst_each_second_reads_as_a_steady_rate_and_silence_as_zero(heartbeat):
    rate = Rate()
    times = [beat * heartbeat for beat in range(200)]
    readings = [rate.measure(now, 100 * int(min(now, 80))) for now in times]
    assert readings[20:140] == pytest.approx([100] * 120, abs=8)
    assert readings[-1] == 0
