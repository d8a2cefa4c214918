"""The tabs of the Profile view."""

from collections.abc import Callable
from functools import partial

from textual.widget import Widget

from agenttop.fleet.profile.result import Profile
from agenttop.render.profile import operations, runs, savings
from agenttop.tui.profile.flame import FlameView
from agenttop.tui.profile.summary import ProfileSummary, summary_facts
from agenttop.tui.profile.tree_view import TreeView
from agenttop.tui.shell.tabbed import Tabs
from agenttop.tui.widgets.sheet_view import SheetView

GROUPS, WHAT_IF, SCALE = "groups", "what-if", "scale"


def profile_tabs(profile: Profile) -> Tabs:
    """Makes every query that a tab needs, so it belongs in a thread. The widgets are built later."""
    _ = profile.hierarchy
    tabs: dict[str, Callable[[], Widget]] = {
        "summary": partial(ProfileSummary, summary_facts(profile)),
        "tree": partial(TreeView, profile),
        "ops": partial(SheetView, operations.operations_sheet(profile), sortable=True),
        "flame": partial(FlameView, profile),
        "tail": partial(SheetView, runs.tail_sheet(profile)),
        "latency": partial(SheetView, runs.histogram_sheet(profile)),
        "time": partial(SheetView, runs.over_time_sheet(profile)),
        GROUPS: partial(SheetView, runs.groups_sheet(profile), sortable=True),
        "waste": partial(SheetView, savings.waste_sheet(profile), sortable=True),
    }
    if profile.scenarios:
        tabs[WHAT_IF] = partial(SheetView, savings.what_if_sheet(profile))
    if profile.forecast is not None:
        tabs[SCALE] = partial(SheetView, savings.forecast_sheet(profile.forecast), sortable=True)
    return tabs
