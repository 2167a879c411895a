"""Answers the queries for verdicts from a store."""

from farm.client.messages import CompareQuery, HistoryQuery, Judgement
from farm.model.errors import InputError
from farm.store.database import Store
from farm.store.results import load_results
from farm.store.runs import find_run
from farm.verdicts.commit_history import find_commit_histories
from farm.verdicts.compare import compare_adapters, compare_run, compare_runs
from farm.verdicts.history import History, find_histories


def judge(store: Store, query: CompareQuery) -> Judgement:
    run = find_run(store, query.run)
    base = None if query.base is None else find_run(store, query.base)
    if query.base_adapter is not None or query.new_adapter is not None:
        if base or query.base_adapter is None or query.new_adapter is None:
            raise InputError("two adapters are compared within one run: give one run, with both --base and --new")
        verdicts = compare_adapters(store, run.run, query.base_adapter, query.new_adapter, min_effect=query.min_effect)
    elif base:
        verdicts = compare_runs(store, base.run, run.run, min_effect=query.min_effect)
    else:
        verdicts = compare_run(store, run.run, min_effect=query.min_effect)
    sides = load_results(store, run.run) if run.kind == "ab" else []
    return Judgement(
        base=base.run if base else None,
        run=run.run,
        comparisons=verdicts,
        adapters=verdicts.adapters,
        b_statuses=sorted({result.status for result in sides if result.side == "b"}),
        warnings=[warning for each in (base, run) if each for warning in each.caveats],
    )


def histories(store: Store, query: HistoryQuery) -> list[History]:
    if query.by_commit:
        found = find_commit_histories(store, query.wants, commits=query.last)
        where = "the history by commit, which needs --kernels and a clean commit,"
    else:
        found = find_histories(store, query.wants, runs=query.last)
        where = "the history, which leaves out experiments,"
    if not found and (query.ops or query.cases or query.adapters):
        raise query.nothing_found(where)
    return found
