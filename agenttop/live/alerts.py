"""An alert, and the forms in which it leaves the program. Fields may be added, never renamed or dropped."""

import json
from typing import Any

from msgspec import Struct

from agenttop.config.live import RuleName, Verdict
from agenttop.model.span import NS_PER_MS
from agenttop.model.text import one_line
from agenttop.model.units import moment

_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Alert(Struct, frozen=True):
    rule: RuleName
    # For an alert about the whole fleet, the run that tipped it over.
    trace_id: str
    agent: str
    message: str
    verdict: Verdict
    time_ns: int
    fleet_wide: bool = False
    # The tool or model that it is about.
    subject: str | None = None
    cost_usd: float | None = None
    # The verdict is what would have been given.
    dry_run: bool = False
    # No harness can ask for the verdict, so it stops nothing unless an action does.
    advisory: bool = False

    @property
    def consequence(self) -> str:
        """Empty for an alert that only warns."""
        if self.verdict is Verdict.CONTINUE:
            return ""
        verdict = self.verdict.replace("_", " ")
        return f"would {verdict}" if self.dry_run else f"{verdict} advised" if self.advisory else verdict

    def as_document(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "trace_id": self.trace_id,
            "agent": self.agent,
            "message": self.message,
            "verdict": self.verdict,
            "scope": "fleet" if self.fleet_wide else "run",
            "subject": self.subject,
            "cost_usd": self.cost_usd,
            "time": moment(self.time_ns).isoformat(timespec="milliseconds"),
            "time_unix_ms": self.time_ns / NS_PER_MS,
            "dry_run": self.dry_run,
            "advisory": self.advisory,
        }

    def as_json(self) -> str:
        """One line of ASCII."""
        return json.dumps(self.as_document(), separators=(",", ":")).replace("\x7f", "\\u007f")

    def as_slack(self) -> str:
        """With markup off and Slack's three control characters escaped, a trace can mention or link nothing."""
        verdict = f" ({self.consequence})" if self.consequence else ""
        lines = (f"agenttop {self.rule}{verdict}: {self.agent}", self.message, f"trace {self.trace_id}")
        text = "\n".join(one_line(line, 1000) for line in lines).translate(_SLACK_ESCAPES)
        return json.dumps({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False})
