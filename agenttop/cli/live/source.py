"""From the options of the live commands to a running service."""

import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from agenttop.cli.inputs import Inputs
from agenttop.cli.live.log_file import log_to
from agenttop.cli.live.options import FeedOptions, RuleOptions
from agenttop.cli.live.settings import idle_rules, seconds, with_flags
from agenttop.cli.output import notice
from agenttop.live.actions import Notify
from agenttop.live.alerts import Alert
from agenttop.live.messages import Details
from agenttop.live.requests import AddHistory, AddWarning, FinishedRun, GetStatus, GetVerdict
from agenttop.live.service import LiveService, ServicePlan, ignore
from agenttop.model.errors import InputError, SourceError
from agenttop.model.span import NS_PER_S
from agenttop.model.text import one_line
from agenttop.model.units import plural
from agenttop.runs.filters import Filters
from agenttop.runs.workers import core_count
from agenttop.sources.feeds.feed import Feed
from agenttop.sources.feeds.follow import Follower
from agenttop.sources.feeds.polling import Poller
from agenttop.sources.feeds.recording import recorded_batches
from agenttop.sources.feeds.replay import Replay
from agenttop.sources.files.load import Progress
from agenttop.sources.files.paths import STDIN
from agenttop.sources.loopback import is_loopback
from agenttop.sources.receiver import DEFAULT_GRPC, DEFAULT_HTTP, Receiver
from agenttop.sources.sinks.recorder import Recorded

_GLANCE_S = 0.05
_MOST_DEFAULT_WORKERS = 4
_USUAL_SPANS_A_RUN = 20
# The default of 5 ms, paid at every hand-over between threads, makes keys and verdicts wait behind the analysis.
_SWITCH_INTERVAL_S = 0.001


class LiveSource:
    """Exactly one of `paths`, `listens`, `polls` and `flags.replay` says where the spans come from."""

    def __init__(self, flags: FeedOptions, rules: RuleOptions) -> None:
        self.flags, self.rules = flags, rules
        files = [flags.replay] if flags.replay else flags.files
        self.inputs = inputs = Inputs(
            flags.targets, files, flags.jaeger, flags.tempo, flags.source, rules.config, rules.no_skew, rules.store
        )
        if inputs.trace_ids:
            raise InputError("an argument is no file; for one trace, use `agenttop trace` or `agenttop report`")
        self.settings = with_flags(inputs.settings, flags, rules)
        self.filters = Filters.parse(where=flags.where)
        self.duration_s = seconds(flags.duration, "--duration")
        named = _named_source(flags)
        self.paths = inputs.paths if named in (None, "a file") else []
        self.polls = named == "a backend" or (named is None and not self.paths and inputs.has_backend)
        self.listens = not (self.paths or self.polls or flags.replay)
        self.store = inputs.store
        # A snapshot then shows the store, in place of listening.
        self.names_only_store = named is None and self.duration_s is None and inputs.reads_store
        self.receiver: Receiver | None = None
        if flags.speed is not None and not flags.replay:
            raise InputError("--speed is for --replay FILE")
        if flags.service and not self.polls:
            raise InputError("--service is for polling a backend")
        if rules.record and any(os.path.realpath(path) == os.path.realpath(rules.record) for path in self._read_paths):
            raise InputError("--record names the file that is being read; choose another")
        log_to(rules.log_file)

    @property
    def can_follow(self) -> bool:
        """It is a pipe, or one file that more text may be added to."""
        if len(self.paths) != 1 or self.paths == [STDIN]:
            return self.is_pipe
        return not os.path.isdir(self.paths[0]) and not self.paths[0].endswith((".gz", ".zst", ".zstd"))

    @property
    def is_pipe(self) -> bool:
        with suppress(OSError, ValueError, AttributeError):
            return self.paths == [STDIN] and not stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode)
        return False

    def service(
        self,
        *,
        live: bool,
        acts: bool,
        details: Details = Details.NEVER,
        on_alert: Callable[[Alert], object] = ignore,
        notify: Notify = ignore,
    ) -> LiveService:
        """Pass a `live` one to `start`, and any other to `review`."""
        flags, recorded = self.flags, not live or bool(self.flags.replay)
        from_store = not live and self.names_only_store
        plan = ServicePlan(
            settings=self.settings,
            name=f"store {one_line(str(self.store))}" if from_store else self._name,
            acts=acts and not flags.replay,
            advisory=not (live and self.listens and (flags.listen or not flags.listen_grpc)),
            recorded=recorded,
            workers=0 if recorded else self._workers,
            filters=self.filters,
            details=details,
            store=None if from_store else self.store,
        )
        history = self._history() if plan.store else ()
        service = LiveService(plan, on_alert, notify)
        service.ask(AddHistory(history))
        for warning in idle_rules(self.settings.alerts, self.rules):
            service.ask(AddWarning(warning))
        return service

    def review(self, service: LiveService, progress: Progress | None = None, notify: Notify = notice) -> None:
        """Reads files to their end, or what a backend holds of the window, and no more."""
        if self.rules.record:
            raise InputError("--record is for spans as they arrive; add --follow or --duration")
        if self.names_only_store:
            newest = replace(self.filters, limit=max(self.settings.live.max_spans // _USUAL_SPANS_A_RUN, 1))
            service.review(self.inputs.load(progress, notify, newest))
        elif self.polls:
            now_ns = time.time_ns()
            since_ns = now_ns - round(self.settings.live.window_seconds * NS_PER_S)
            filters = Filters(since_ns=since_ns, service=self.flags.service, limit=0)
            service.review(self.inputs.stream(filters, progress, notify), now_ns)
        else:
            service.review(self.inputs.load(progress, notify))

    def start(self, service: LiveService, progress: Progress | None = None, notify: Notify = notice) -> None:
        feed = self._feed(service, progress, notify)
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        service.start(Recorded(feed, self.rules.record) if self.rules.record else feed)
        if self.receiver and not self.settings.live.token_env:
            for address in filter(None, (self.receiver.http_address, self.receiver.grpc_address)):
                if not is_loopback(address.host):
                    notify(f"whoever can reach {address} can send spans and so halt runs; --token-env requires a token")

    def wait_for_end(self, service: LiveService, seconds: float | None, meanwhile: Callable[[], object]) -> None:
        """Until the feed ends or the time is up."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        while not (status := service.ask(GetStatus()).source).finished and time.monotonic() < deadline:
            meanwhile()
            time.sleep(_GLANCE_S)
        if status.finished and status.problem:
            raise InputError(status.problem)
        if status.finished and not status.span_count:
            raise InputError(f"{status.name}: no spans; to receive them instead, pass --listen {DEFAULT_HTTP}")
        if self.polls and status.lag_seconds is None:
            raise SourceError(status.problem or f"{status.name} gave no answer in time")

    def _history(self) -> tuple[FinishedRun, ...]:
        from agenttop.cli.live.history import stored_runs  # DuckDB is slow to load.

        return tuple(stored_runs(self.inputs))

    @property
    def _workers(self) -> int:
        """Other sources decode their spans here, and sending those to a worker would cost more than it saves."""
        if self.settings.live.workers is not None:
            return self.settings.live.workers
        return min(core_count(), _MOST_DEFAULT_WORKERS) if self.listens else 0

    @property
    def _read_paths(self) -> list[str]:
        return [self.flags.replay] if self.flags.replay else self.paths

    @property
    def _name(self) -> str:
        if self.polls:
            return self.inputs.backend().name
        paths = ["standard input" if path == STDIN else one_line(path) for path in self._read_paths]
        return paths[0] if len(paths) == 1 else plural(len(paths), "file")

    def _feed(self, service: LiveService, progress: Progress | None, notify: Notify) -> Feed:
        flags, settings = self.flags, self.settings
        if flags.replay:
            speed = 1.0 if flags.speed is None else flags.speed
            batches = recorded_batches(flags.replay, settings, notify, progress)
            return Replay(batches, speed, f"replay of {self._name} at {speed:g}×")
        if self.polls:
            return Poller(self.inputs.backend(), settings.live.window_seconds, flags.service)
        if self.paths:
            if len(self.paths) > 1 or not (self.can_follow or self.paths == [STDIN]):
                raise InputError("only one file can be followed, and it cannot be a folder or compressed")
            return Follower(self.paths[0], settings.limits)
        http, grpc = (
            (flags.listen, flags.listen_grpc) if flags.listen or flags.listen_grpc else (DEFAULT_HTTP, DEFAULT_GRPC)
        )
        self.receiver = Receiver(http, grpc, settings.limits, self._token(), partial(_verdict, service))
        return self.receiver

    def _token(self) -> str | None:
        variable = self.settings.live.token_env
        if variable is not None and not os.environ.get(variable):
            # Its name is not repeated: the token itself may have been given by mistake.
            raise InputError("--token-env or `live.token_env` must name an environment variable that holds the token")
        return None if variable is None else os.environ[variable]


def _verdict(service: LiveService, trace_id: str) -> object:
    return service.ask(GetVerdict(trace_id))


def _named_source(flags: FeedOptions) -> str | None:
    kinds = {
        "a file": flags.targets or flags.files,
        "--listen": flags.listen or flags.listen_grpc,
        "a backend": flags.jaeger or flags.tempo or flags.source,
        "--replay": flags.replay,
    }
    named = [kind for kind, given in kinds.items() if given]
    if len(named) > 1:
        raise InputError(f"{' and '.join(named)} each name a source; keep one")
    return named[0] if named else None
