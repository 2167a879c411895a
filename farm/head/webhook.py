"""Tells a webhook what a sweep found."""

import html
import json
import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

import httpx

from farm.model.errors import InputError
from farm.model.schedule import Finding, Sweep
from farm.store import announcements
from farm.store.database import Store

TIMEOUT_S = 10
# The waits between attempts: enough to ride out a receiver's restart, and then an outage of some hours.
RETRY_AFTER_S = (2, 10, 60, 300, 1800, 3600, 4 * 3600)
# Chat services cut long messages short. The `findings` list is always complete.
TEXT_LINES = 20

log = logging.getLogger(__name__)
# httpx logs each request's URL, and a webhook's URL is usually its password.
logging.getLogger("httpx").setLevel(logging.WARNING)


def check_url(url: str) -> None:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InputError("--webhook needs a URL that starts with http:// or https:// and names a host")


def announcement(sweep: Sweep, findings: Sequence[Finding]) -> str:
    """The JSON body of the call."""
    lines = [f"Sweep {sweep.schedule} (run {sweep.run}) has {len(findings)} new finding(s):"]
    lines += [finding.description for finding in findings[:TEXT_LINES]]
    if len(findings) > TEXT_LINES:
        lines.append(f"and {len(findings) - TEXT_LINES} more")
    body = {
        "id": sweep.sweep,
        "schedule": sweep.schedule,
        "run": sweep.run,
        "confirmation": sweep.confirmation,
        # Slack reads <...> as links and mentions, and undoes exactly these three escapes.
        "text": html.escape("\n".join(lines), quote=False),
        "findings": [finding.model_dump(mode="json") for finding in findings],
    }
    return json.dumps(body)


def deliver_next(store: Store, url: str, now: datetime) -> None:
    """Make one attempt at the oldest announcement that is due, if there is one."""
    waiting = announcements.next_announcement(store, now)
    if waiting is None:
        return
    problem = _post(url, waiting)
    if problem is None:
        announcements.record_delivery(store, waiting.sweep)
        return
    again = waiting.attempts < len(RETRY_AFTER_S)
    retry_at = now + timedelta(seconds=RETRY_AFTER_S[waiting.attempts]) if again else None
    announcements.record_failure(store, waiting.sweep, retry_at)
    log.warning("the webhook call failed (%s); %s", problem, "it will be tried again" if again else "giving up")


def _post(url: str, waiting: announcements.Announcement) -> str | None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": waiting.sweep}
    try:
        # Streamed, so that an endless answer is never read.
        with httpx.stream("POST", url, content=waiting.body, headers=headers, timeout=TIMEOUT_S) as response:
            return None if response.is_success else f"status {response.status_code}"
    except httpx.HTTPError as error:
        return type(error).__name__
