from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups
from agenttop.cli.output import OutputFormat, notice

_MOST_TRACES = 3


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    sources: options.SourceOptions,
    formats: options.FormatOptions,
) -> None:
    """Check a source, or list what a trace's instrumentation lacks and how to add it."""
    from agenttop.analysis.analyse import analyse_all
    from agenttop.analysis.health.instrumentation import check_instrumentation
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_blocks
    from agenttop.render.core.document import Paragraph
    from agenttop.render.core.json_text import SCHEMA, encode
    from agenttop.render.report.doctor import checks_blocks, checks_json
    from agenttop.semantics.related import join_fragments

    output = formats.chosen()
    inputs = Inputs.of(targets, sources)
    source_lines = inputs.backend().check() if inputs.is_query else []
    traces = [] if inputs.is_query else join_fragments(inputs.load(), inputs.settings.rules)
    analyses = list(analyse_all(traces, inputs.settings))
    if output is not OutputFormat.JSON:
        with_calls = [analysis for analysis in analyses if analysis.has_calls] or analyses
        analyses = sorted(with_calls, key=lambda analysis: -len(analysis.trace.spans))[:_MOST_TRACES]
        if len(analyses) < len(traces):
            notice(f"checking {len(analyses)} of {len(traces):,} traces; add an id to choose one, or --json for all")
    checked = ((analysis, check_instrumentation(analysis)) for analysis in analyses)
    if output is OutputFormat.JSON:
        print(encode({"schema": SCHEMA, "source": source_lines, "traces": [checks_json(*each) for each in checked]}))
    else:
        blocks = (block for each in checked for block in checks_blocks(*each))
        print_blocks([*map(Paragraph, source_lines), *blocks], output)
