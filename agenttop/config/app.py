"""The `[app]` table."""

from agenttop.config.section import Section


class AppSettings(Section, frozen=True):
    # Keys, as in `--where`, that every table of runs shows as columns.
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if any(len(key.split()) != 1 for key in self.columns):
            raise ValueError('each of `columns` must be one key, as in columns = ["tenant.id", "arg.order_id"]')
