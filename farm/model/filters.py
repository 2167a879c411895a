"""What options select among adapters, stored results and runs."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pydantic import AwareDatetime, Field

from farm.model.adapter import Adapter
from farm.model.base import Model
from farm.model.errors import InputError
from farm.model.job import Kind
from farm.model.names import as_ids, goes_by
from farm.model.result import Result
from farm.model.run import Run, State


def matches(adapter: Adapter, selector: str) -> bool:
    """A selector is a short name, a glob, or `field=glob`, or several of those joined by commas that must all match."""
    fields = {name: getattr(adapter, name) for name in ("id", "card", "host", "vendor", "device", "driver", "backend")}
    fields = {"runtime": adapter.runtime, **adapter.labels, **fields, "type": adapter.kind}
    # A bare glob such as *gpu* is not about the default runtime.
    described = [value for name, value in fields.items() if (name, value) != ("runtime", "wgpu")]

    def term_matches(term: str) -> bool:
        name, equals, pattern = term.strip().partition("=")
        values = [fields[name]] if equals and name in fields else described
        glob = (pattern if equals and name in fields else term.strip()).lower()
        return any(value.lower() == glob or fnmatchcase(value.lower(), glob) for value in values)

    # Device names can hold commas themselves.
    return term_matches(selector) or all(map(term_matches, selector.split(","))) or goes_by(adapter, selector)


def case_matches(op: str, case: str, glob: str) -> bool:
    """The operator may come before the glob, as it does where a case is printed."""
    # A name with brackets in it does not match itself as a pattern.
    return any(case == each or fnmatchcase(case, each) for each in (glob, glob.removeprefix(f"{op} ")))


class CaseFilter(Model):
    """An empty field selects everything."""

    ops: list[str] = []
    cases: list[str] = []
    adapters: list[str] = []

    def wants(self, adapter: Adapter, op: str, case: str) -> bool:
        return (
            (not self.ops or any(op.lower() == name.lower().removeprefix("ai.onnx.") for name in self.ops))
            and (not self.cases or any(case_matches(op, case, glob) for glob in self.cases))
            and (not self.adapters or any(matches(adapter, selector) for selector in self.adapters))
        )

    def wants_result(self, result: Result) -> bool:
        return self.wants(result.adapter, result.op, result.case)

    def within(self, adapters: Iterable[Adapter]) -> "CaseFilter":
        """For one run, where a short name means the one adapter that was printed with it."""
        return CaseFilter(ops=self.ops, cases=self.cases, adapters=as_ids(self.adapters, adapters))

    def among(self, results: Sequence[Result], where: str) -> list[Result]:
        if chosen := list(filter(self.within(result.adapter for result in results).wants_result, results)):
            return chosen
        raise self.nothing_found(where)

    def nothing_found(self, where: str) -> InputError:
        given = {"--op": self.ops, "--case": self.cases, "--adapter": self.adapters}
        options = " ".join(f"{option} {value!r}" for option, values in given.items() for value in values)
        return InputError(f"there is no stored result in {where}{f' for {options}' if options else ''}")


class RunFilter(Model):
    """A run must meet all that is given."""

    # Only this many of the newest.
    limit: int | None = Field(default=None, ge=0)
    # Each is KEY=VALUE, or a KEY alone for any value.
    tag: list[str] = []
    # A part of the title, or a glob for all of it, in any letter case.
    title: str | None = None
    user: str | None = None
    # The start of the kernels' commit.
    commit: str | None = None
    kind: Kind | None = None
    state: State | None = None
    schedule: str | None = None
    since: AwareDatetime | None = None
    # Selectors, of which one must match one of the run's adapters.
    adapter: list[str] = []

    def wants(self, run: Run) -> bool:
        """Whether the run meets all but `limit` and `adapter`."""
        tags = (tag.partition("=") for tag in self.tag)
        wanted, title = (self.title or "").casefold(), run.title.casefold()
        return (
            all(run.tags.get(key) == value if equals else key in run.tags for key, equals, value in tags)
            and (wanted in title or fnmatchcase(title, wanted))
            and (run.commit or "").startswith((self.commit or "").lower())
            and self.user in (None, run.user)
            and self.kind in (None, run.kind)
            and self.state in (None, run.state)
            and self.schedule in (None, run.schedule)
            and (self.since is None or run.created_at >= self.since)
        )
