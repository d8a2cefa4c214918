"""Finds and reads the config file."""

import os
from pathlib import Path

import msgspec
from msgspec.structs import replace
from platformdirs import user_config_path

from agenttop.config.settings import Settings
from agenttop.config.sources import SourceSettings
from agenttop.model.errors import InputError


def config_path(path: Path | None = None) -> Path:
    """The file that `load_settings(path)` reads. It need not exist."""
    file = _chosen(path) or user_config_path("agenttop", appauthor=False) / "config.toml"
    # Path's own method raises for a user who does not exist.
    return Path(os.path.expanduser(file))


def load_settings(path: Path | None = None) -> Settings:
    """Reads `path`, else $AGENTTOP_CONFIG, else the platform's usual file. Only the last may be absent."""
    file = config_path(path)
    try:
        text = file.read_text(encoding="utf-8-sig")
        import tomllib  # Only when there is a file: the import takes 2% of a small report.

        document = tomllib.loads(text)
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not _chosen(path):
            return Settings()
        raise InputError(f"{file}: cannot read the config file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: the config file must be saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid TOML: {error}") from None
    try:
        settings = msgspec.convert(document, Settings)
    except msgspec.ValidationError:
        from agenttop.config.mistakes import describe_mistake

        raise InputError(f"{file}: {describe_mistake(document)}") from None
    sources = {name: _with_paths_from(file.parent, source) for name, source in settings.sources.items()}
    store = replace(settings.store, path=settings.store.path and _beside(file.parent, settings.store.path))
    return replace(settings, sources=sources, store=store)


def _chosen(path: Path | None) -> Path | None:
    variable = os.environ.get("AGENTTOP_CONFIG")
    return path or (Path(variable) if variable else None)


def _with_paths_from(folder: Path, source: SourceSettings) -> SourceSettings:
    paths = {key: getattr(source, key) for key in ("ca_file", "cert_file", "key_file")}
    return replace(source, **{key: _beside(folder, path) for key, path in paths.items() if path})


def _beside(folder: Path, path: str) -> str:
    """A relative path in the config file counts from that file's folder."""
    return str(folder / os.path.expanduser(path))
