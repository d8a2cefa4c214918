"""What the columns of a flat span are called, by the SDKs, databases and products that write them."""

import re
from functools import lru_cache
from itertools import product
from typing import Any

from msgspec import Struct

from agenttop.formats.times import NS_PER_US
from agenttop.formats.vendors.attribute_names import CONVENTIONAL_NAMES, CONVENTIONAL_NAMESPACES
from agenttop.model.patterns import lazy_pattern
from agenttop.model.span import NS_PER_MS, NS_PER_S


def _names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


# Names are compared in lower case and without punctuation. Of several in one row, the first listed wins.
_SPELLINGS = {
    "trace_id": "traceid contexttraceid spancontexttraceid tracetraceid operationid tracehex",
    "span_id": "spanid contextspanid spancontextspanid tracespanid transactionid id runid uuid",
    "parent_id": "parentspanid parentid parentspancontextspanid traceparentid contextparentid contextparentspanid "
    "parentrunid operationparentid parentcontextspanid parentuuid parent parentids",
    "name": "name spanname operationname transactionname operation op spandataname label title",
    "kind": "kind spankind kindstring",
    "role": "runtype spantype metaspankind type spandatatype",
    "status": "statusstatuscode statuscode statuscodestring otelstatuscode status eventoutcome",
    "message": "statusmessage statusdescription otelstatusdescription otelstatusmessage",
    "error": "error haserror iserror",
    "service": "servicename service resourceservicename processservicename",
    "scope": "scopename instrumentationscopename instrumentationlibraryname otelscopename libraryname",
    "scope_version": "scopeversion instrumentationscopeversion instrumentationlibraryversion otelscopeversion",
    "resource": "resourceattributes resourcerawattributes resourcesstring otelresourceattributes resource",
    "events": "events spanevents otelevents logs",
    "event_names": "eventsname",
    "event_times": "eventstimestamp",
    "event_attributes": "eventsattributes",
    "links": "links spanlinks otellinks",
    "children": "children childspans childruns subspans spans",
    "dropped": "droppedattributescount",
}
_TIMES = {
    "start": "starttime start starttimestamp startedat starttimeoffset startoffset begin begintime started "
    "timestamp time ts",
    "end": "endtime end endtimestamp endedat finishtime finishedat completedat stoptime stop ended finish",
    "duration": "duration spanduration transactionduration eventduration latency elapsed dur",
}
_UNIT_SUFFIXES = {
    1: "unixnano unixnanos nano nanos ns nanoseconds",
    NS_PER_US: "us micro micros microseconds",
    NS_PER_MS: "ms millis milliseconds unixms",
    NS_PER_S: "s sec secs seconds",
    None: "iso utc unix",
}
_ATTRIBUTE_MAPS = _names(
    "attributes spanattributes attrs tags meta metrics labels numericlabels properties customdimensions custom "
    "attributesstring attributesnumber attributesbool stringtagmap numbertagmap booltagmap "
    "attributesjson metadata data"
)
_IGNORED = _names(
    "flags traceflags tracestate contexttracestate droppedeventscount droppedlinkscount resourceschemaurl schemaurl "
    "spancontexttraceflags parentspancontexttraceid parentspancontexttraceflags parenttraceid "
    "linkstraceid linksspanid linkstracestate linksattributes childrunids parentrunids dottedorder"
)
# Objects whose fields are columns of the span, such as {"context": {"span_id": ...}}.
_GROUPS = _names(
    "context spancontext parentspancontext parentcontext parent trace span transaction status service resource scope "
    "instrumentationscope instrumentationlibrary timestamp event duration process spandata"
)
_ATTRIBUTE_COLUMN = lazy_pattern(r"(?:(?:span[._]?)?(?:attributes?|tags?)|span_data)\.(.+)", re.IGNORECASE)
_RESOURCE_COLUMN = lazy_pattern(r"resource[._]?(?:attributes)?\.(.+)", re.IGNORECASE)


def _meanings() -> dict[str, tuple[str, int, int | None]]:
    """For each spelling: its field, its rank among that field's spellings, and the unit that it names."""
    meanings: dict[str, tuple[str, int, int | None]] = {}
    suffixes = [(suffix, unit) for unit, names in _UNIT_SUFFIXES.items() for suffix in names.split()] + [("", None)]
    for field, stems in _TIMES.items():
        for rank, (stem, (suffix, unit)) in enumerate(product(stems.split(), suffixes)):
            meanings.setdefault(stem + suffix, (field, rank, unit))
    for field, names in _SPELLINGS.items():
        meanings |= {name: (field, rank, None) for rank, name in enumerate(names.split())}
    return meanings


_MEANINGS = _meanings()


class Layout(Struct):
    """What each key of a row is for. Rows of one file share a few layouts, so each is worked out once."""

    # The keys that may hold each field, best first.
    fields: dict[str, list[str]] = {}
    units: dict[str, int | None] = {}
    attribute_maps: list[str] = []
    # Keys that are single attributes, with the attribute's name.
    attributes: dict[str, str] = {}
    resource: dict[str, str] = {}


class FlatRow:
    """A span's record, with its fields found by meaning."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.columns = _ungrouped(_ungrouped(record))
        self.layout = layout_of(tuple(self.columns))

    def key(self, field: str) -> str:
        for key in self.layout.fields.get(field, ()):
            if self.columns[key] not in (None, ""):
                return key
        return ""

    def __getitem__(self, field: str) -> Any:
        key = self.key(field)
        return self.columns[key] if key else None

    def unit(self, field: str) -> int | None:
        return self.layout.units.get(self.key(field))


@lru_cache(maxsize=4096)
def squashed(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


_BY_SQUASHED_NAME = {squashed(name): name for name in CONVENTIONAL_NAMES}


def _attribute_name(column: str) -> str:
    """Undoes what a spreadsheet or database did to a header's case and dots, since keys are compared exactly."""
    if name := _BY_SQUASHED_NAME.get(squashed(column)):
        return name
    namespace, dot, _ = column.partition(".")
    was_changed = namespace.lower() == "gen_ai" or namespace != namespace.lower()
    return column.lower() if dot and was_changed and namespace.lower() in CONVENTIONAL_NAMESPACES else column


def _ungrouped(record: dict[str, Any]) -> dict[str, Any]:
    groups = [key for key, value in record.items() if type(value) is dict and _is_group(key)]
    if not groups:
        return record
    columns = dict(record)
    for key in groups:
        columns |= {f"{key}.{name}": value for name, value in columns.pop(key).items()}
    return columns


def _is_group(key: str) -> bool:
    return squashed(key) in _GROUPS or key in ("span.duration", "transaction.duration")


@lru_cache(maxsize=512)
def layout_of(keys: tuple[str, ...]) -> Layout:
    layout = Layout()
    for key in keys:
        name = squashed(key)
        if name in _MEANINGS:
            field, _, layout.units[key] = _MEANINGS[name]
            layout.fields.setdefault(field, []).append(key)
        elif name in _ATTRIBUTE_MAPS:
            layout.attribute_maps.append(key)
        elif name in _IGNORED or not name or key.startswith("_"):
            continue
        elif match := _RESOURCE_COLUMN.fullmatch(key):
            layout.resource[key] = _attribute_name(match[1])
        else:
            layout.attributes[key] = _attribute_name(match[1] if (match := _ATTRIBUTE_COLUMN.fullmatch(key)) else key)
    for candidates in layout.fields.values():
        candidates.sort(key=lambda key: _MEANINGS[squashed(key)][1])
    return layout
