"""From a profile to the numbers that a comparison needs."""

from collections.abc import Iterable
from itertools import groupby
from math import exp, fsum, isnan, log

from agenttop.fleet.diff.sample import OperationSample, Sample
from agenttop.fleet.profile.result import Profile
from agenttop.fleet.profile.rows import column_of, nodes_by_operation
from agenttop.fleet.profile.tree import Field, Node
from agenttop.model.total import Total
from agenttop.model.vocabulary import Kind, Phase

_FIELDS = (Field.RUN, Field.DURATION, Field.CRITICAL, Field.TOKENS, Field.USD)


def sample_of(profile: Profile) -> Sample:
    runs = profile.runs

    def known(totals: Iterable[Total]) -> list[float | None]:
        # Where no trace has a model span, there may well be calls that nobody recorded.
        return [None if total.missing or profile.usd.empty else total.known for total in totals]

    return Sample(
        trace_ids=[run.trace_id for run in runs],
        wall_ns=[run.wall_ns for run in runs],
        phases_ns={phase: [run.phases.get(phase, 0) for run in runs] for phase in Phase if profile.phases[phase]},
        model_calls=[run.model_calls for run in runs],
        tool_calls=[run.tool_calls for run in runs],
        input_tokens=list(map(_whole, known(run.input_tokens for run in runs))),
        output_tokens=list(map(_whole, known(run.output_tokens for run in runs))),
        usd=known(run.usd for run in runs),
        known_usd=[run.usd.known for run in runs],
        successful=[run.successful for run in runs],
        operations=[_operation(*key, nodes) for key, nodes in nodes_by_operation(profile.tree).items()],
        estimated=sorted(profile.estimated),
        incomplete_traces=sum(not run.complete for run in runs),
        start_ns=profile.period[0],
        end_ns=profile.period[1],
        speeds=profile.speeds,
    )


def _operation(name: str, kind: Kind, nodes: list[Node]) -> OperationSample:
    calls = sorted(zip(*(column_of(nodes, field) for field in _FIELDS), strict=True), key=lambda call: call[0])
    # One that holds others takes as long as they do, and they answer for themselves.
    holds_others = any(node.children for node in nodes)
    runs, counts, critical, call_ns, tokens, usd = [], [], [], [], [], []
    for run, own in groupby(calls, key=lambda call: call[0]):
        _, durations, critical_ns, token_counts, bills = zip(*own, strict=True)
        logs = [log(duration) for duration in durations if duration > 0]
        runs.append(int(run))
        counts.append(len(durations))
        critical.append(round(sum(critical_ns)))
        call_ns.append(round(exp(sum(logs) / len(logs))) if logs and not holds_others else None)
        tokens.append(_whole(sum(token_counts)))
        usd.append(None if isnan(bill := fsum(bills)) else bill)
    return OperationSample(name, kind, runs, counts, critical, call_ns, tokens, usd)


def _whole(number: float | None) -> int | None:
    return None if number is None or isnan(number) else round(number)
