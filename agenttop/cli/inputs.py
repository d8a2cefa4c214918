"""From the options that every command shares to settings, a repository and traces."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from agenttop.cli.options import SourceOptions
from agenttop.cli.output import notice
from agenttop.cli.targets import hex_id, is_link, is_path, lacks_scheme, no_such_target, pick, stdin_is_piped
from agenttop.config.load import config_path, load_settings
from agenttop.model.assembly import in_start_order
from agenttop.model.errors import AgenttopError, InputError, SourceError, TraceNotFoundError
from agenttop.model.patterns import lazy_pattern
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.sources.files.load import Progress, load_traces, stream_traces
from agenttop.sources.files.paths import STDIN, find_files

if TYPE_CHECKING:
    from agenttop.runs.filters import Filters
    from agenttop.runs.repository import Repository
    from agenttop.runs.run_set import RunSet
    from agenttop.sources.backends.backend import Backend
    from agenttop.sources.backends.connect import Choice

Notify = Callable[[str], None]
# A trace id, with the backends to try in turn.
_Lookup = tuple[str, list["Backend"]]
_CREDENTIALS = lazy_pattern(r"[^/]*@")


class Inputs:
    """Building one reads the config file and nothing else, so traces can be loaded later, on any thread.

    Backends, and what finds many runs, are imported only when they are used, so that one small report starts quickly.
    """

    def __init__(
        self,
        targets: Sequence[str] | None = None,
        files: Sequence[str] | None = None,
        jaeger: str | None = None,
        tempo: str | None = None,
        source: str | None = None,
        config: Path | None = None,
        no_skew: bool = False,
        store: Path | None = None,
    ) -> None:
        settings = load_settings(config)
        self.settings = replace(settings, correct_skew=False) if no_skew else settings
        self.config = config
        self._flags = (jaeger, tempo, source)
        self._store_flag = store
        configured = self.settings.store.path
        # Where `ingest`, `top` and `watch` write, and what is read when `reads_store`.
        self.store = store or (Path(configured) if configured else None)
        if not all(target.strip() for target in targets or ()):
            raise InputError("an argument is empty; is a shell variable not set?")
        if any(map(lacks_scheme, targets or ())):
            raise InputError("the link has no scheme: put http:// or https:// before it")
        # Files and folders; "-" is standard input.
        self.paths = [*(files or ()), *filter(is_path, targets or ())]
        for path in filter(os.path.isdir, self.paths):
            _refuse_store(path)
        # Ids, the starts of ids, and links, as they were typed.
        self.trace_ids = [target.strip() for target in targets or () if not is_path(target)]
        # With a backend or a store, a pipe proves nothing: under ssh or cron there always is one.
        if self.is_query and stdin_is_piped() and not (self.has_backend or self.store):
            self.paths = [STDIN]

    @classmethod
    def of(cls, targets: Sequence[str] | None, sources: SourceOptions) -> "Inputs":
        return cls(targets, **asdict(sources))

    @property
    def has_backend(self) -> bool:
        return self._choice is not None

    @property
    def reads_store(self) -> bool:
        """No files or backend are named. A store in the config file also gives way to a backend there."""
        is_chosen = not any(self._flags) if self._store_flag else not self.has_backend
        return self.store is not None and not self.paths and is_chosen

    @property
    def is_query(self) -> bool:
        """No file or id is named, so the backend or the store is searched."""
        return not (self.paths or self.trace_ids)

    @property
    def paths_to_load(self) -> list[str]:
        """`load` does not search unasked, so there a pipe beats a backend that is only the default."""
        is_piped = self.is_query and not any(self._flags) and not self.reads_store and stdin_is_piped()
        return [STDIN] if is_piped else self.paths

    def backend(self) -> "Backend":
        return self._backend

    def repository(self, *, keep_spans: bool = False, only_to_list: "Filters | None" = None) -> "Repository":
        """`keep_spans` is for a caller that will open traces. One that will only list some runs gets them sooner."""
        from agenttop.runs.backend_repository import BackendRepository
        from agenttop.runs.batch import Detail
        from agenttop.runs.repository import FileRepository, TraceRepository

        if self.trace_ids:
            return TraceRepository(self.settings, self.load, "the named traces", self.words)
        if self.paths:
            detail = Detail.FULL if only_to_list is None else Detail.to_list(only_to_list)
            return FileRepository(self.settings, self.paths, self.words, keep_spans=keep_spans, detail=detail)
        return self.history if self.reads_store else BackendRepository(self.settings, self.backend(), self.words)

    @cached_property
    def history(self) -> "Repository":
        """The store, whether or not it is the source."""
        from agenttop.runs.store.reader import StoreRepository

        return StoreRepository(self.settings, self.required_store(), self.words if self.reads_store else ())

    def required_store(self) -> Path:
        if self.store is None:
            raise InputError(f"pass --store DIR, or set `path` under [store] in {config_path(self.config)}")
        return self.store

    @property
    def words(self) -> list[str]:
        """What names these inputs on a command line, without the passwords that an address may hold."""
        given = zip(("--jaeger", "--tempo", "--source"), self._flags, strict=True)
        flags = [*given, ("--store", self._store_flag), ("--config", self.config)]
        words = [*self.paths, *self.trace_ids, *(str(word) for flag in flags if flag[1] for word in flag)]
        return [_CREDENTIALS.sub("", word) if word not in self.paths else word for word in words]

    def load(
        self, progress: Progress | None = None, notify: Notify = notice, filters: "Filters | None" = None
    ) -> list[Trace]:
        """The traces that are named and match, in start order; at least one. Ids pick from the files, if any."""
        if self.is_query and not self.paths_to_load and (filters or self.reads_store):
            traces = list(self.stream(filters, progress, notify))
        else:
            traces = self._named_traces(progress, notify)
            if filters:
                from agenttop.runs.search import search_traces

                traces = list(search_traces(traces, filters, self.settings, notify))
        if not traces:
            raise TraceNotFoundError(self.why_nothing(filters))
        return in_start_order(traces)

    def stream(
        self, filters: "Filters | None", progress: Progress | None = None, notify: Notify = notice
    ) -> Iterator[Trace]:
        """The matching traces, perhaps none, in no set order and never all in memory."""
        from agenttop.runs.filters import Filters
        from agenttop.runs.search import search_backend, search_traces

        filters = filters or Filters()
        if self.trace_ids:
            return search_traces(self.load(progress, notify), filters, self.settings, notify)
        if self.paths:
            traces = stream_traces(self.paths, self.settings, progress, notify)
            return search_traces(traces, filters, self.settings, notify)
        if not self.reads_store:
            return search_backend(self.backend(), filters, self.settings, notify, progress)
        return _stored_traces(self.history.runs(filters, progress), notify)

    def why_nothing(self, filters: "Filters | None") -> str:
        """What to say when no trace matches."""
        from agenttop.runs.filters import Filters
        from agenttop.runs.no_match import NO_MATCH

        # A pipe cannot be read again to see what it held.
        if self.trace_ids or any(file.size is None for file in find_files(self.paths_to_load)):
            return NO_MATCH
        filters = filters or Filters()
        return self.repository(only_to_list=filters).why_nothing(filters)

    def _named_traces(self, progress: Progress | None, notify: Notify) -> list[Trace]:
        paths = self.paths_to_load
        if not (paths or self.trace_ids):
            raise InputError("name a trace id, a link or a file; `agenttop list` finds ids")
        is_local = (paths or self.reads_store) and not any(self._flags)
        picked = [wanted for wanted in self.trace_ids if is_local and not is_link(wanted)]
        lookups = [lookup for wanted in self.trace_ids if wanted not in picked for lookup in self._lookups(wanted)]
        if paths:
            loaded = load_traces(paths, self.settings, progress)
            for message in loaded.notices:
                notify(message)
            traces = [pick(loaded.traces, wanted) for wanted in picked] or loaded.traces
        else:
            traces = [self._stored(wanted, notify) for wanted in picked]
        if lookups:
            traces += self._fetch_all(lookups, progress)
        return list({trace.trace_id: trace for trace in traces}.values())

    def _fetch_all(self, lookups: list[_Lookup], progress: Progress | None) -> Iterator[Trace]:
        from agenttop.sources.backends.threads import concurrently

        for done, trace in enumerate(concurrently(self._fetch, lookups), 1):
            yield trace
            if progress:
                progress(done, len(lookups))

    def _stored(self, wanted: str, notify: Notify) -> Trace:
        if found := self.history.traces_named([wanted, hex_id(wanted) or wanted]):
            return pick(found, wanted)
        for message in self.history.database().notices:
            notify(message)
        raise TraceNotFoundError(f"trace {one_line(wanted)} not found in the store {self.history.label}")

    @cached_property
    def _choice(self) -> "Choice | None":
        from agenttop.sources.backends.connect import chosen_source

        return chosen_source(self.settings, *self._flags)

    @cached_property
    def _backend(self) -> "Backend":
        from agenttop.sources.backends.connect import open_backend

        if self._choice is None:
            raise self._no_source("name a file, a store (--store DIR) or a backend")
        return open_backend(self.settings, self._choice)

    def _no_source(self, problem: str) -> InputError:
        if self.settings.sources:
            return InputError(f"{problem}: pass --source ({self.settings.source_names}), or set `default_source`")
        return InputError(f"{problem}: pass --jaeger URL or --tempo URL, or add a source to {config_path(self.config)}")

    def _lookups(self, wanted: str) -> list[_Lookup]:
        from agenttop.sources.backends.connect import open_backend, sources_for_link
        from agenttop.sources.backends.links import parse_link

        if not is_link(wanted):
            if (trace_id := hex_id(wanted)) is None:
                raise no_such_target(wanted)
            if not self.has_backend:
                raise self._no_source(f"{one_line(wanted)} is no file, and as a trace id it needs --file or a backend")
            return [(trace_id, [self.backend()])]
        link = parse_link(wanted)
        if any(self._flags):
            backends = [self.backend()]
        elif choices := sources_for_link(self.settings, link, self._choice):
            backends = [open_backend(self.settings, choice) for choice in choices]
        else:
            raise self._no_source("the link does not say where its trace is stored")
        return [(hex_id(trace_id) or trace_id, backends) for trace_id in link.trace_ids]

    def _fetch(self, lookup: _Lookup) -> Trace:
        trace_id, backends = lookup
        failures: list[SourceError] = []
        for backend in backends:
            try:
                return backend.fetch(trace_id).as_trace(self.settings.correct_skew)
            except SourceError as error:
                failures.append(error)
        # A store often remembers for longer than a backend does.
        if self.store is not None:
            with suppress(AgenttopError):
                return self.history.trace(trace_id)
        raise type(failures[0])(". Also, ".join(map(str, failures)))


def _refuse_store(path: str) -> None:
    from agenttop.runs.store.folder import StoreFolder

    if StoreFolder(Path(path)).exists():
        raise InputError(f"{one_line(path)} is a store, not a folder of traces; write --store {one_line(path)}")


def _stored_traces(runs: "RunSet", notify: Notify) -> Iterator[Trace]:
    yield from runs.traces()
    for message in runs.notices:
        notify(message)
