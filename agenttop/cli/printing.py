"""Writes reports to stdout. Apart from `cli.output` because it is slow to import."""

import sys
from collections.abc import Iterable

from agenttop.analysis.result import Analysis
from agenttop.cli.output import OutputFormat
from agenttop.render.document import Block
from agenttop.render.markdown import markdown
from agenttop.render.report import report
from agenttop.render.report_json import report_json
from agenttop.render.terminal import print_document


def print_blocks(blocks: Iterable[Block], output: OutputFormat) -> None:
    if output is OutputFormat.MARKDOWN:
        sys.stdout.write(markdown(blocks))
    else:
        print_document(blocks)


def print_reports(analyses: Iterable[Analysis], output: OutputFormat) -> None:
    if output is OutputFormat.JSON:
        sys.stdout.writelines(report_json(analyses))
        return
    for position, analysis in enumerate(analyses):
        sys.stdout.write("\n\n" if position else "")
        print_blocks(report(analysis), output)
