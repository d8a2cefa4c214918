"""Where the Live view gets its snapshots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agenttop.live.messages import Details
from agenttop.live.service import LiveService, ServicePlan
from agenttop.runs.backend_repository import BackendRepository
from agenttop.runs.filters import Filters
from agenttop.runs.repository import Repository
from agenttop.sources.feeds.polling import Poller
from agenttop.sources.receiver import Receiver
from agenttop.tui.shell.context import Context
from agenttop.tui.shell.loading import Progress

_USUAL_SPANS_A_RUN = 20


@dataclass(frozen=True)
class LiveConnection:
    service: LiveService
    receiver: Receiver | None = None
    can_halt: bool = False
    # Spans go on arriving.
    is_live: bool = True
    # What names the feed on the command line of `top`, where that is not the repository's words.
    words: Sequence[str] | None = None


@dataclass(frozen=True)
class OwnFeed:
    """The feed that `top` was started on. `connect` starts it the first time, in a thread."""

    repository: Repository
    connect: Callable[[Progress], LiveConnection]


def watch_source(context: Context, progress: Progress) -> LiveConnection:
    """For a source that another command opened: a backend is polled, and of anything else the newest runs are shown.

    No port is opened and no action is run, since the user did not ask for `top`.
    """
    repository, settings = context.repository, context.settings
    polls = isinstance(repository, BackendRepository)
    details = Details.WHEN_IDLE if polls else Details.AT_ONCE
    plan = ServicePlan(settings=settings, name=repository.label, advisory=True, recorded=not polls, details=details)
    service = LiveService(plan)
    if isinstance(repository, BackendRepository):
        service.start(Poller(repository.backend, settings.live.window_seconds, None))
    else:
        most = max(settings.live.max_spans // _USUAL_SPANS_A_RUN, 1)
        newest = Filters(context.filters.since_ns, context.filters.until_ns, limit=most)
        service.review(repository.runs(newest, progress).traces())
    return LiveConnection(service, is_live=polls)
