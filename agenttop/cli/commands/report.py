from agenttop.cli import options
from agenttop.cli.output import choose_format


def command(
    targets: options.Targets = None,
    files: options.Files = None,
    jaeger: options.Jaeger = None,
    tempo: options.Tempo = None,
    source: options.Source = None,
    config: options.Config = None,
    no_skew: options.NoSkew = False,
    baseline: options.Baseline = None,
    as_json: options.Json = False,
    as_markdown: options.Markdown = False,
    named_format: options.Format = None,
) -> None:
    """Print where a trace's time and money went, and what to fix first.

    Every trace in a file is reported. Add an id, or the start of one, to pick a single trace.
    """
    from agenttop.cli.analyses import load_analyses
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_reports
    from agenttop.model.memory import collector_paused

    output = choose_format(named_format, as_json, as_markdown)
    inputs = Inputs(targets, files, jaeger, tempo, source, config, no_skew)
    with collector_paused():
        print_reports(load_analyses(inputs, baseline), output)
