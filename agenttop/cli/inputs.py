"""From the options that every command shares to settings, a backend and traces."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict, replace

from agenttop.cli.options import SourceOptions
from agenttop.cli.output import notice
from agenttop.cli.targets import hex_id, is_link, is_path, lacks_scheme, no_such_target, pick, stdin_is_piped
from agenttop.config.load import config_path, load_settings
from agenttop.fleet.search import Filters, search_backend, search_traces, why_nothing
from agenttop.model.assembly import in_start_order
from agenttop.model.errors import InputError, SourceError
from agenttop.model.text import one_line
from agenttop.model.trace import Trace
from agenttop.sources.backends.backend import Backend
from agenttop.sources.backends.connect import Choice, chosen_source, open_backend, sources_for_link
from agenttop.sources.backends.links import parse_link
from agenttop.sources.backends.threads import concurrently
from agenttop.sources.files.load import Progress, load_traces, stream_traces
from agenttop.sources.files.paths import STDIN

Notify = Callable[[str], None]


class Inputs:
    """Building one reads the config file and nothing else, so traces can be loaded later, on any thread."""

    def __init__(
        self,
        targets: Sequence[str] | None = None,
        files: Sequence[str] | None = None,
        jaeger: str | None = None,
        tempo: str | None = None,
        source: str | None = None,
        config: Path | None = None,
        no_skew: bool = False,
    ) -> None:
        settings = load_settings(config)
        self.settings = replace(settings, correct_skew=False) if no_skew else settings
        self._config = config
        self._flags = (jaeger, tempo, source)
        if not all(target.strip() for target in targets or ()):
            raise InputError("an argument is empty; is a shell variable not set?")
        if any(map(lacks_scheme, targets or ())):
            raise InputError("the link has no scheme: put http:// or https:// before it")
        # Files and folders; "-" is standard input.
        self.paths = [*(files or ()), *filter(is_path, targets or ())]
        # Ids, the starts of ids, and links, as they were typed.
        self.trace_ids = [target.strip() for target in targets or () if not is_path(target)]
        # With a backend, a pipe proves nothing: under ssh or cron there always is one.
        if self.is_query and stdin_is_piped() and not self.has_backend:
            self.paths = [STDIN]

    @classmethod
    def of(cls, targets: Sequence[str] | None, sources: SourceOptions) -> "Inputs":
        return cls(targets, **asdict(sources))

    @property
    def has_backend(self) -> bool:
        return self._choice is not None

    @property
    def is_query(self) -> bool:
        """Nothing is named, so `stream` searches the backend."""
        return not (self.paths or self.trace_ids)

    @property
    def paths_to_load(self) -> list[str]:
        """`load` cannot search, so there a pipe beats a backend that is only the default."""
        return [STDIN] if self.is_query and stdin_is_piped() and not any(self._flags) else self.paths

    def backend(self) -> Backend:
        return self._backend

    def load(self, progress: Progress | None = None, notify: Notify = notice) -> list[Trace]:
        """The traces that are named, in start order; at least one. Ids pick from the files, if there are any."""
        paths = self.paths_to_load
        if not (paths or self.trace_ids):
            raise InputError("name a trace id, a link or a file; `agenttop list` finds ids")
        picked = [wanted for wanted in self.trace_ids if paths and not is_link(wanted) and not any(self._flags)]
        lookups = [lookup for wanted in self.trace_ids if wanted not in picked for lookup in self._lookups(wanted)]
        traces: list[Trace] = []
        if paths:
            loaded = load_traces(paths, self.settings, progress)
            for message in loaded.notices:
                notify(message)
            traces = [pick(loaded.traces, wanted) for wanted in picked] or loaded.traces
        for done, trace in enumerate(concurrently(self._fetch, lookups), 1):
            traces.append(trace)
            if progress:
                progress(done, len(lookups))
        return in_start_order({trace.trace_id: trace for trace in traces}.values())

    def stream(self, filters: Filters, progress: Progress | None = None, notify: Notify = notice) -> Iterator[Trace]:
        """The matching traces, perhaps none, in no set order and never all in memory."""
        if self.is_query:
            return search_backend(self.backend(), filters, self.settings, notify, progress)
        if self.trace_ids:
            return search_traces(self.load(progress, notify), filters, self.settings, notify)
        return search_traces(stream_traces(self.paths, self.settings, progress, notify), filters, self.settings, notify)

    def why_nothing(self, filters: Filters) -> str:
        """What to say when `stream` gave no trace."""
        return why_nothing(self.backend(), filters) if self.is_query else "no traces match the filters"

    @cached_property
    def _choice(self) -> Choice | None:
        return chosen_source(self.settings, *self._flags)

    @cached_property
    def _backend(self) -> Backend:
        if self._choice is None:
            raise self._no_source("name a file, or a backend")
        return open_backend(self.settings, self._choice)

    def _no_source(self, problem: str) -> InputError:
        if self.settings.sources:
            return InputError(f"{problem}: pass --source ({self.settings.source_names}), or set `default_source`")
        return InputError(
            f"{problem}: pass --jaeger URL or --tempo URL, or add a source to {config_path(self._config)}"
        )

    def _lookups(self, wanted: str) -> list[tuple[str, list[Backend]]]:
        """Each trace that `wanted` names, with the backends to try in turn."""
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

    def _fetch(self, lookup: tuple[str, list[Backend]]) -> Trace:
        trace_id, backends = lookup
        failures: list[SourceError] = []
        for backend in backends:
            try:
                return backend.fetch(trace_id).as_trace(self.settings.correct_skew)
            except SourceError as error:
                failures.append(error)
        raise type(failures[0])(". Also, ".join(map(str, failures)))
