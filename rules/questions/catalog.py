"""Everything that the API tables declare, gathered for look-up."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections import defaultdict
from dataclasses import dataclass, field

from .. import api as tables
from ..interface.mapping import Alias, Entry, Lowering, Note, Refusal, Supported, Value, Variant
from . import names


@dataclass
class Catalog:
    supported: set[str] = field(default_factory=set)
    aliases: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    stock_classes: dict[str, str] = field(default_factory=dict)
    lowerings: defaultdict[str, list[Lowering]] = field(default_factory=lambda: defaultdict(list))
    variants: defaultdict[str, list[Variant]] = field(default_factory=lambda: defaultdict(list))
    notes: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    refusals: list[Refusal] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        match entry:
            case Supported():
                self.supported.update(entry.apis)
            case Alias():
                self.aliases[entry.api] = entry.target
            case Value():
                (self.stock_classes if entry.types_only else self.values)[entry.api] = entry.template
            case Lowering():
                self.lowerings[entry.api].append(entry)
            case Variant():
                self.variants[entry.api].append(entry)
            case Refusal():
                self.refusals.append(entry)
            case Note():
                for api in entry.apis:
                    self.notes[api].append(entry.text)

    def canonical(self, api: str) -> str:
        return self.aliases.get(api, api)

    def knows(self, api: str) -> bool:
        api = self.canonical(api)
        return api in self.supported or api in self.values or names.is_namespace(api)


@functools.cache
def catalog() -> Catalog:
    found = Catalog()
    for table in pkgutil.iter_modules(tables.__path__):
        for entry in importlib.import_module(f"{tables.__name__}.{table.name}").MAPPINGS:
            found.add(entry)
    return found
