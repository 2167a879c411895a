import logging
from datetime import UTC, datetime, timedelta

import pytest

from farm.head import webhook
from farm.head.monitoring import MonitoringOptions
from farm.model.errors import InputError
from farm.model.schedule import Finding, Sweep
from farm.store.announcements import add_announcement, announcement_counts
from tests.support.receiver import running_receiver
from tests.support.results import adapter

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _one_waiting(store):
    sweep = Sweep(sweep="s1", schedule="nightly", reason="cron", started_at=NOW, run="r1")
    found = [Finding(kind="slower", op="Op", case=f"<!channel>{n}", adapter=adapter(), ratio=2) for n in range(30)]
    add_announcement(store, "s1", webhook.announcement(sweep, found))


def test_a_call_is_made_once_and_its_text_stays_text(store):
    with running_receiver() as (url, calls):
        for day in range(3):
            webhook.deliver_next(store, url, NOW + timedelta(days=day))
    [call] = calls
    assert (call["key"], call["run"], len(call["findings"])) == ("s1", "r1", 30)
    assert call["findings"][0]["case"] == "<!channel>0"
    assert "&lt;!channel&gt;0 on host (Acme GPU, 1.0) takes 2.00×" in call["text"]
    assert call["text"].endswith("and 10 more")


def test_errors_and_silence_are_retried_after_a_wait_without_logging_the_url(store, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    with running_receiver(500, None) as (url, calls):
        webhook.deliver_next(store, url, NOW)
        webhook.deliver_next(store, url, NOW + timedelta(seconds=1))
        assert len(calls) == 1
        with monkeypatch.context() as patch:
            patch.setattr(webhook, "TIMEOUT_S", 1)
            webhook.deliver_next(store, url, NOW + timedelta(minutes=1))
        assert announcement_counts(store)["waiting"] == 1
        webhook.deliver_next(store, url, NOW + timedelta(minutes=2))
    assert [call["key"] for call in calls] == ["s1"] * 3
    assert announcement_counts(store) == {"waiting": 0, "delivered": 1, "abandoned": 0}
    assert "status 500" in caplog.text and "Timeout" in caplog.text and "secret-path" not in caplog.text


def test_retries_end(store):
    with running_receiver(*[503] * 20) as (url, calls):
        for day in range(20):
            webhook.deliver_next(store, url, NOW + timedelta(days=day))
    assert len(calls) == 8
    assert announcement_counts(store)["abandoned"] == 1


@pytest.mark.parametrize(
    "options",
    [{"webhook": url} for url in ("localhost/hook", "http://", "http://localhost:port")]
    + [{"keep_samples_days": days} for days in (0, -1, float("nan"), float("inf"))],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        MonitoringOptions(**options)
