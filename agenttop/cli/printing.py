"""Writes reports to stdout. Apart from `cli.output` because it is slow to import."""

import sys
from collections.abc import Iterable, Iterator

from agenttop.analysis.result import Analysis
from agenttop.cli.output import OutputFormat
from agenttop.render.core.document import Block
from agenttop.render.core.terminal import print_document
from agenttop.render.report.blocks import other_traces, report


def print_blocks(blocks: Iterable[Block], output: OutputFormat) -> None:
    if output is OutputFormat.MARKDOWN:
        from agenttop.render.core.markdown import markdown

        sys.stdout.write(markdown(blocks))
    else:
        print_document(blocks)


def print_reports(analyses: Iterable[Analysis], output: OutputFormat) -> None:
    if output is OutputFormat.JSON:
        from agenttop.render.report.as_json import report_json

        sys.stdout.writelines(report_json(analyses))
        return
    separator = ""
    for blocks in _documents(analyses):
        sys.stdout.write(separator)
        print_blocks(blocks, output)
        separator = "\n\n"


def _documents(analyses: Iterable[Analysis]) -> Iterator[Iterable[Block]]:
    without_calls, any_calls = [], False
    for analysis in analyses:
        if analysis.has_calls:
            any_calls = True
            yield report(analysis)
        else:
            without_calls.append(analysis)
    if not any_calls:
        yield from map(report, without_calls)
    elif without_calls:
        yield other_traces(without_calls)
