"""The common tree. Nodes are never changed once built; they are not frozen only because that triples their cost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

Position = Any
"""Opaque: only the unit's `locate` reads it, and only for the few nodes that are reported."""


class Node:
    __slots__ = ()


Block = Sequence[Node]


@dataclass(slots=True, eq=False)
class Const(Node):
    value: object


@dataclass(slots=True, eq=False)
class Regex(Node):
    pattern: str
    flags: str


@dataclass(slots=True, eq=False)
class Name(Node):
    id: str


@dataclass(slots=True, eq=False)
class Attr(Node):
    owner: Node
    name: str


@dataclass(slots=True, eq=False)
class Index(Node):
    owner: Node
    key: Node


@dataclass(slots=True, eq=False)
class Spread(Node):
    value: Node


@dataclass(slots=True, eq=False)
class Call(Node):
    callee: Node
    args: Block
    keywords: Sequence[tuple[str | None, Node]]
    at: Position


@dataclass(slots=True, eq=False)
class Template(Node):
    parts: Block


@dataclass(slots=True, eq=False)
class Operation(Node):
    """`+` (of any number of operands), `%`, `/`, `|`, `==`, `in`, `>`, `not`, `typeof`, or `number` for the rest."""

    operator: str
    operands: Block


@dataclass(slots=True, eq=False)
class Logic(Node):
    operator: str
    """`and`, `or` or `??`."""
    left: Node
    right: Node


@dataclass(slots=True, eq=False)
class Choice(Node):
    test: Node
    then: Node
    otherwise: Node


@dataclass(slots=True, eq=False)
class Series(Node):
    """Evaluated in order; its value is the last one's."""

    steps: Block


@dataclass(slots=True, eq=False)
class Items(Node):
    items: Block
    at: Position


@dataclass(slots=True, eq=False)
class Record(Node):
    entries: Sequence[tuple[Node | None, Node]]
    """A key of None spreads the value."""
    at: Position


@dataclass(slots=True, eq=False)
class Comprehension(Node):
    clauses: Sequence[tuple[Node, Node, Block]]
    """A target, what it ranges over, and conditions."""
    element: Node
    key: Node | None = None


@dataclass(slots=True, eq=False)
class Unpack(Node):
    entries: Sequence[tuple[str | int | None, Node, Node | None]]
    """A key or position (None for the rest), its target, and its default."""


@dataclass(slots=True, eq=False)
class Assign(Node):
    target: Node
    value: Node
    at: Position
    declares: bool = True


@dataclass(slots=True, eq=False)
class Import(Node):
    module: str
    member: str | None = None
    """`*` brings in every member."""


@dataclass(slots=True, eq=False)
class Parameter:
    name: str
    default: Node | None = None
    annotation: Node | None = None
    pattern: Node | None = None
    gathers: str = ""
    """`*` for the remaining arguments, `**` for the remaining keywords."""


@dataclass(slots=True, eq=False)
class Function(Node):
    name: str
    parameters: Sequence[Parameter]
    body: Block
    at: Position
    decorators: Block = ()
    kind: str = "function"
    """Or `arrow`, `static`, `class` (a class method) or `getter`."""
    mentions: frozenset[str] = frozenset()
    """The names that it calls, nested functions included."""


@dataclass(slots=True, eq=False)
class ClassDef(Node):
    name: str
    bases: Block
    body: Block
    fields: Sequence[Parameter]
    """Annotated attributes in Python; instance fields and their first values in JavaScript."""


@dataclass(slots=True, eq=False)
class If(Node):
    arms: Sequence[tuple[Node, Block]]
    otherwise: Block = ()


@dataclass(slots=True, eq=False)
class Loop(Node):
    body: Block
    target: Node | None = None
    over: Node | None = None
    otherwise: Block = ()
    is_switch: bool = False
    """It runs exactly once, and is a loop only in that `break` leaves it."""


@dataclass(slots=True, eq=False)
class Try(Node):
    body: Block
    handlers: Sequence[Block]
    final: Block


@dataclass(slots=True, eq=False)
class Leave(Node):
    how: str
    """`return`, `raise`, `break` or `continue`."""
    value: Node | None = None


NOTHING = Const(None)
OPAQUE = Name("<unknown>")


@dataclass(eq=False)
class Unit:
    """One source file."""

    path: str
    is_python: bool
    locate: Callable[[Position], tuple[int, str]]
    """The line on which a node starts, and its code."""
    size: int
    body: Block = ()
    functions: list[Function] = field(default_factory=list)
    exports: dict[str, str] = field(default_factory=dict)
    """An ECMAScript module's exported names, and the variable behind each."""
    reassigned: set[str] = field(default_factory=set)
    """Names that some function may change from outside their own scope."""
    error: str | None = None
    """A syntax error that the parser got past."""
    is_page_script: bool = False
    """It is minified code for a browser, which loads no library and serves nothing."""


def last_name(node: Node) -> str:
    """`c` for `a.b.c` and for `a.b.c()`."""
    if isinstance(node, Call):
        return last_name(node.callee)
    if isinstance(node, Attr):
        return node.name
    return node.id if isinstance(node, Name) else ""
