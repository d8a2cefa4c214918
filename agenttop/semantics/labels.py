"""What kind of span this is, judged from the span alone."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec.structs import replace

from agenttop.config.analysis import SpanRule
from agenttop.model.span import Span
from agenttop.model.vocabulary import Kind, Phase
from agenttop.semantics.dialects import kinds
from agenttop.semantics.dialects.keys import Keys
from agenttop.semantics.dialects.kinds import Label, Trait

_PHASES = {phase.value: phase for phase in Phase}
_LONGEST_TELLING_NAME = 200


def label_span(span: Span, keys: Keys, rules: Sequence[SpanRule]) -> Label:
    attributes = span.attributes
    name = span.name[:_LONGEST_TELLING_NAME]
    for key in keys.kind:
        value = attributes[key]
        if type(value) is str and (label := _declared(key, value, name)):
            break
    else:
        label = _with_name(None, name) or _from_fields(keys)
    if keys.hook and label is kinds.TOOL:
        label = kinds.HOOK_MARKED_AS_TOOL
    if kinds.PHASE_KEY in attributes:
        phase = str(attributes[kinds.PHASE_KEY]).lower().replace("-", "_").replace(" ", "_")
        label = replace(label, phase=_PHASES.get(phase))
    for rule in rules:
        if _matches(rule, span):
            return Label(rule.kind or label.kind, rule.phase or label.phase)
    return label


@lru_cache(maxsize=4096)
def _declared(key: str, value: str, name: str) -> Label | None:
    declared = kinds.BY_ATTRIBUTE.get(key, kinds.SUFFIX_TYPES).get(value.strip('"').lower())
    return declared and _with_name(declared, name)


@lru_cache(maxsize=4096)
def _with_name(declared: Label | None, name: str) -> Label | None:
    if name in kinds.MISLABELLED_NAMES:
        return kinds.MISLABELLED_NAMES[name]
    for suffix, label in kinds.MISLABELLED_SUFFIXES.items():
        if name.endswith(suffix):
            return label
    if declared is kinds.TOOL and kinds.HOOK_NAME.fullmatch(name):
        return kinds.HOOK_MARKED_AS_TOOL
    found = declared or next((label for pattern, label in kinds.BY_NAME if pattern.fullmatch(name)), None)
    if found in (None, kinds.WORKFLOW) and kinds.PROMPT_TEMPLATE_NAME.fullmatch(name):
        return kinds.PROMPT
    if found in (None, kinds.WORKFLOW) and kinds.AGENT_RUN_NAME.fullmatch(name):
        return kinds.AGENT
    if found is not kinds.SYNTHETIC and kinds.PLANNING_NAME.fullmatch(name):
        return replace(found or kinds.WORKFLOW, trait=Trait.PLAN)
    return found


def _from_fields(keys: Keys) -> Label:
    if keys.hook:
        return kinds.HOOK
    if keys.server_latency:
        return kinds.LLM
    if keys.input_tokens or keys.output_tokens or keys.usage_object:
        return kinds.OTHER  # It may be a model call: that depends on what lies below it.
    if keys.tool_name and (keys.tool_call_id or keys.tool_name[0].endswith("tool.name")):
        return kinds.TOOL
    return kinds.OTHER


def _matches(rule: SpanRule, span: Span) -> bool:
    if rule.name is not None and not fnmatchcase(span.name, rule.name):
        return False
    if rule.service is not None and not fnmatchcase(span.origin.service, rule.service):
        return False
    for key, wanted in rule.attributes.items():
        value = span.attributes.get(key, span.origin.resource.get(key))
        if value is None:
            return False
        if not (fnmatchcase(str(value), wanted) if isinstance(wanted, str) else _same(value, wanted)):
            return False
    return True


def _same(value: object, wanted: float) -> bool:
    """Some backends turn numbers and booleans into text."""
    return value == wanted or str(value).lower() == str(wanted).lower()


def is_grouping(label: Label, has_children: bool) -> bool:
    return label.kind in (Kind.AGENT, Kind.WORKFLOW) or (has_children and label.kind is Kind.OTHER)
