"""Replacing a slot's value in a record and in the text that tells of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from textaug_kit.datasets.cells import cell_text
from textaug_kit.errors import InputError, unknown
from textaug_kit.methods.base import Candidate, Context, Proposer, Source
from textaug_kit.methods.catalogue import register
from textaug_kit.methods.spans.mentions import (
    FAMILY,
    draw_other,
    moved_spans,
    open_spans,
    replace_ranges,
    training_rows,
    unprotected,
)
from textaug_kit.protection import Range, phrase_pattern

RECORD = "record"
_FIELD = re.compile(r"([^\s,\[\]][^,\[\]]{0,80}?)\s*\[([^\[\]]*)\]")


class Slot(NamedTuple):
    """A value, the field that holds it, and every place where the text says it."""

    name: str
    value: str
    column: str
    places: list[Range]


def _fields(column: str, cell: Any) -> dict[str, Any]:
    """A dict is a record, and so is "name[value], name[value]". Any other cell is one field."""
    if isinstance(cell, Mapping):
        return dict(cell)
    return dict(_FIELD.findall(cell_text(cell))) or {column: cell}


def _rewrite(column: str, cell: Any, new: Mapping[str, Any]) -> Any:
    if isinstance(cell, Mapping):
        return {**cell, **new}
    if not _FIELD.search(cell_text(cell)):
        return new[column]
    return _FIELD.sub(lambda m: f"{m[1]}[{new[m[1]]}]" if m[1] in new else m[0], cell)


def _slots(source: Source, record: Mapping[str, Any]) -> list[Slot]:
    """The record's values that the text spells out, or with no record its spans' values."""
    if not record:
        places: defaultdict[tuple[str, str], list[Range]] = defaultdict(list)
        for start, end, kind in open_spans(source):
            places[kind, source.text[start:end]].append((start, end))
        return [Slot(*key, "", found) for key, found in places.items() if key[1].strip()]
    slots = [
        Slot(name, text, column, [m.span() for m in phrase_pattern([text]).finditer(source.text)])
        for column, cell in record.items()
        for name, value in _fields(column, cell).items()
        if (text := cell_text(value)).strip()
    ]

    def is_clear(slot: Slot) -> bool:
        """Words that two slots claim, or that a span only partly shares, cannot be replaced."""
        rivals = [at for other in slots if other is not slot for at in other.places]
        rivals += [at for span in source.spans if (at := span[:2]) not in slot.places]
        clash = any(a < end and start < b for start, end in slot.places for a, b in rivals)
        return not clash and all(unprotected(source, slot.places))

    return [slot for slot in slots if slot.places and is_clear(slot)]


@register(
    family=FAMILY,
    paper="Chang et al. 2021",
    tasks=("classification", "pairs", "multilabel", "entities"),
    needs=("spans",),
    changes=("spans", RECORD),
    guarded=False,  # A slot's value may be a number, and nothing but slots is touched.
    differs="Strength is the share of slots. A value must stand in the text word for word.",
)
def slot_replacement(
    context: Context,
    strength: float = 0.5,
    columns: str | Sequence[str] | None = None,
    values: Mapping[str, Sequence[Any]] | None = None,
) -> Proposer:
    """Replaces a slot's value with another, in the record and wherever the text says it.

    The record is in `columns`, or else a column named `record`, or else it is the row's spans.
    `values` lists new values for a slot, in place of those in the training rows.
    """
    table = context.training
    if columns is None:
        columns = [RECORD] if RECORD in table else []
    names = [name.strip() for name in columns.split(",")] if isinstance(columns, str) else columns
    for name in names:
        if name not in table or name in ("text", "spans"):
            raise unknown("record column", name, [n for n in table if n not in ("text", "spans")])
    if not names and "spans" not in table:
        context.log.note("The table has no spans and no record: name the record's columns.")
    cells = {name: table[name].tolist() for name in names}
    records: dict[str, dict[str, Any] | None] = {}
    pools: defaultdict[tuple[Any, str], dict[str, Any]] = defaultdict(dict)
    for at, row in enumerate(training_rows(context)):
        record = {name: cells[name][at] for name in names}
        if repr(records.setdefault(row.text, record)) != repr(record):
            records[row.text] = None
            context.log.note("A text that has two different records is left as it is.")
        for name, value, column, _ in _slots(row, record):
            pools[row.label, name][value] = (
                _fields(column, record[column])[name] if column else value
            )
    own = _own_values(values, sorted({name for _, name in pools}))
    pools.update({key: own[key[1]] for key in pools if key[1] in own})
    options = {key: sorted(pool) for key, pool in pools.items()}

    def candidates(source: Source) -> Iterator[Candidate]:
        if (record := records.get(source.text, None if names else {})) is None:
            return
        slots = [
            s
            for s in _slots(source, record)
            if options.get((source.label, s.name), [s.value]) != [s.value]
        ]
        rng = Random(source.seed)
        for _ in range(source.tries if slots else 0):
            replacements: dict[Range, str] = {}
            changed: dict[str, Any] = {}
            for name, old, column, places in rng.sample(
                slots, max(1, round(strength * len(slots)))
            ):
                new = draw_other(options[source.label, name], old, rng)
                replacements |= dict.fromkeys(places, new)
                if column:
                    field = {name: pools[source.label, name][new]}
                    changed[column] = _rewrite(column, changed.get(column, record[column]), field)
            edits = replace_ranges(source, replacements)
            yield Candidate(edits, changed | moved_spans(source, edits))

    return lambda sources: map(candidates, sources)


def _own_values(values: Any, known: Sequence[str]) -> dict[str, dict[str, Any]]:
    if not isinstance(values, Mapping | None) or not all(
        isinstance(listed, list | tuple) and listed and all(cell_text(v).strip() for v in listed)
        for listed in (values or {}).values()
    ):
        raise InputError('values gives each slot a list, as in {"place": ["Leeds", "York"]}.')
    if known and values and set(values).isdisjoint(known):
        raise unknown("slot", next(iter(values)), known)
    return {name: {cell_text(v): v for v in listed} for name, listed in (values or {}).items()}
