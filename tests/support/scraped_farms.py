"""Made-up farms, as the scrapes that Prometheus would have of them. Each lives at a time of its own."""

from datetime import UTC, datetime, timedelta

from farm.model.adapter import Capabilities, Offer
from farm.model.fleet import AdapterHealth
from farm.model.job import Candidate, Job
from farm.model.request import Request
from farm.model.run import Run
from farm.model.schedule import Finding, Schedule, Sweep
from farm.reports.metrics.exposition import exposition
from farm.store.baselines import accept_baselines
from farm.store.findings import replace_findings
from farm.store.fleet import save_fleet
from farm.store.runs import create_run
from farm.store.schedules import insert_schedule, save_sweep
from tests.support.results import adapter, result, store_run, total

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
AWKWARD_NAMES = [
    "a+b",
    "a&b=c",
    "a b#c?",
    "100%25",
    "it's",
    'a "b"',
    "C:\\d",
    "(a|b)*[c]{d}.",
    "a/b,c;",
    "é$1",
    "007",
    "1e3",
]


def health(of, state="up"):
    offer = Offer(adapter=of, capabilities=Capabilities(), lock=of.card)
    return AdapterHealth(offer=offer, state=state, last_seen=datetime.now(UTC))


class ScrapedFarm:
    """Its days end at midnight, where Grafana's charts have a point whatever their step."""

    def __init__(self, store, start):
        self.store, self.now, self.samples, self.results = store, start, [], []

    def measure(self, results):
        """The next day's run, an hour before that day ends."""
        self.now += DAY
        self.results = [each.model_copy(update={"measured_at": self.now - HOUR}) for each in results]
        return store_run(self.store, f"{self.now:%Y%m%d}", self.results, created_at=self.now - HOUR)

    def scrape(self, *minutes_ago):
        lines = [line for line in exposition(self.store).decode().split("\n") if line and not line.startswith("#")]
        for moment in (self.now.timestamp() - 60 * minutes for minutes in minutes_ago or [0]):
            self.samples += [line_at(line, moment) for line in lines]


def line_at(line, moment):
    """With the labels that Prometheus adds to what it scrapes."""
    series, value = line.rsplit(" ", 1)
    opened = f"{series[:-1]}," if series.endswith("}") else f"{series}{{"
    return f'{opened}job="farm",instance="head:8000"}} {value} {moment}\n'


def _acme(driver, **fields):
    return adapter("a0", driver, host="alpha", device="A1", **fields)


def _cases(on, add_us, matmul_us, **statuses):
    """Add moves 1 MB, with a roof of 5 µs. MatMul does 100 MFLOP, with a roof of 45 µs. Each Sum takes 10 µs."""
    return [
        result("add", add_us, on=on, op="Add", gbps=1e3 / add_us, rounds=[add_us * each for each in (0.9, 1, 1.1)]),
        result("mat", matmul_us, on=on, op="MatMul", roof=45, gflops=1e5 / matmul_us),
        *(result(case, on=on, op="Sum", status=statuses.get(case, "ok")) for case in ("rows", "cols")),
    ]


def lab(farm):
    """Card A1 gets drivers 8, 9 and 10. The last is slower, and wrong once. Dawn and card B1 come on that day."""
    eight, nine, ten, dawn = _acme("8"), _acme("9"), _acme("10"), _acme("10", id="a0/dawn", runtime="dawn")
    bolt = adapter("b0", "1", "Bolt", host="beta", device="B1")
    farm.measure([*_cases(eight, 16, 100), total(2400, eight)])
    farm.scrape()
    accept_baselines(farm.store, farm.measure([*_cases(nine, 10, 50), total(1200, nine)]))
    farm.scrape()
    # The last day's jobs end between two scrapes, which gives them a rate.
    farm.now += DAY
    farm.scrape(*range(30, 0, -1))
    farm.now -= DAY
    crashed_model = result("vit.onnx", on=bolt, op="model", status="crashed")
    farm.measure(
        [
            *_cases(ten, 40, 50, rows="wrong"),
            *_cases(dawn, 18, 450, cols="wrong"),
            *_cases(bolt, 80, 200, rows="timeout", cols="skipped"),
            *(total(1800, ten), total(3600, dawn), total(100, bolt, missing=1), crashed_model),
        ]
    )
    save_fleet(farm.store, [health(ten), health(dawn, "quarantined"), health(bolt, "offline")])
    _sweep(farm, Finding(kind="slower", op="Add", case="add", adapter=ten, ratio=4))
    _queue(farm, bolt, jobs=3)
    farm.scrape()


def _sweep(farm, finding):
    ended = farm.now - HOUR
    insert_schedule(farm.store, Schedule(name="nightly", cron="0 22 * * *", request=Request(), last_success_at=ended))
    times = {"started_at": ended - timedelta(minutes=20), "finished_at": ended}
    save_sweep(farm.store, Sweep(sweep="sweep", schedule="nightly", reason="cron", state="succeeded", **times))
    replace_findings(farm.store, "nightly", [finding])


def _queue(farm, on, jobs):
    like = result()
    job = Job(
        op=like.op, case=like.case, case_hash=like.case_hash, candidates=(Candidate(source_hash=like.source_hash),)
    )
    create_run(farm.store, Run(run="queued", created_at=farm.now), [(on, [job] * jobs)])


def _z1(driver, card="z0"):
    return adapter(card, driver, device="Z1")


def _days(farm, *days, installed=()):
    """Each day gives some adapters' times of one case. Device A1 sorts first, and never changes its driver."""
    steady = _acme("1")
    for day in days:
        farm.measure([result(on=steady), *(result(us=us, on=on) for on, us in day)])
    save_fleet(farm.store, [health(each) for each in installed])
    farm.scrape()


def rollback(farm):
    _days(farm, [(_z1("8"), 7)], [(_z1("9"), 10)], [(_z1("10"), 20)], [(_z1("9"), 10)])


def one_of_three_cards_updated(farm):
    """The other cards are slow, and would flatter the new driver. The last to arrive has the oldest driver."""
    updated, slow, late = _z1("10"), _z1("9", "z1"), _z1("8", "z2")
    _days(
        farm, [(_z1("9"), 10), (slow, 90)], [(updated, 20), (slow, 90)], [(late, 90)], installed=[updated, slow, late]
    )


def two_cards_with_a_driver_each(farm):
    _days(farm, [(_z1("10"), 20)], [(_z1("9", "z1"), 10)])


def side_by_side(farm):
    drivers = [_z1(f"Mesa 22.{minor}") for minor in (10, 8, 9)]
    _days(farm, list(zip(drivers, (20, 7, 10), strict=True)), installed=drivers)


def retired_card(farm):
    _days(farm, [(_z1("10", "z1"), 3), (_z1("8"), 10)], [(_z1("9"), 20)], installed=[_z1("9")])


def just_installed(farm):
    _days(farm, [(_z1("9"), 10)], [(_z1("10"), 20)], installed=[_z1("11")])


def single_driver(farm):
    farm.measure([result(on=_z1("10"))])
    farm.scrape()


def always_wrong(farm):
    for on in (_z1("9"), _z1("10")):
        farm.measure([result(on=on), result("bad", on=on, status="wrong")])
    farm.scrape()


def awkward_names(farm):
    """Driver 2 takes twice driver 1's time, which is a case's place in the list."""
    name = "".join(AWKWARD_NAMES)
    for version in (1, 2):
        on = adapter(driver=f"{version} {name}", host=name, device=name)
        cases = [result(case, version * place, on=on, op="A+B&C") for place, case in enumerate(AWKWARD_NAMES, 1)]
        farm.measure([*cases, total(version * 100, on).model_copy(update={"case": name})])
    farm.scrape()


STORIES = (
    lab,
    rollback,
    one_of_three_cards_updated,
    two_cards_with_a_driver_each,
    side_by_side,
    retired_card,
    just_installed,
    single_driver,
    always_wrong,
    awkward_names,
)
