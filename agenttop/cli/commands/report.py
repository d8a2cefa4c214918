from agenttop.cli import options
from agenttop.cli.option_groups import with_option_groups


@with_option_groups
def command(
    *,
    targets: options.Targets = None,
    sources: options.SourceOptions,
    where: options.Where = None,
    join: options.Join = False,
    baseline: options.Baseline = None,
    formats: options.FormatOptions,
) -> None:
    """Print where a trace's time and money went, and what to fix first.

    Every trace in a file is reported. Add an id, or the start of one, to pick a single trace.
    """
    from agenttop.cli.analyses import load_analyses, suggesting_join
    from agenttop.cli.inputs import Inputs
    from agenttop.cli.printing import print_reports
    from agenttop.model.memory import collector_paused

    output = formats.chosen()
    inputs = Inputs.of(targets, sources)
    with collector_paused():
        analyses = load_analyses(inputs, baseline, where, join=join)
        print_reports(analyses if join else suggesting_join(analyses), output)
