"""What the driver calls. All that this imports is part of each instance's starting memory."""

import builtins
import gc
import importlib
import json
import os
import random
import sys
import sysconfig
from decimal import Decimal
from types import ModuleType
from typing import TypedDict

import _millrace
import plpy
from millrace import JSONNumber, Row, aggregate, body, network
from millrace.arguments import hashable, interval, parse_json
from millrace.errors import MODULES_DIR, report
from millrace.loop import wait
from millrace.results import (
    TypeDescription,
    json_key,
    make_row_type,
    make_type,
    out_of_range,
    rows,
)

__all__ = [
    "Decimal",
    "JSONNumber",
    "Row",
    "hashable",
    "interval",
    "json_key",
    "load",
    "out_of_range",
    "parse_json",
    "report",
    "rows",
    "settle",
    "wait",
]

# These are much used, or slow to import. What one keeps of its surroundings, load must renew.
_PRELOADED = (
    "base64 csv dataclasses encodings.ascii encodings.idna encodings.latin_1 hashlib "
    "ipaddress logging statistics string urllib.request uuid zlib zoneinfo"
)
_KINDS = "scalar", "table", "aggregate"
_RECURSION_LIMIT = 1000  # as on other platforms
_BODY_MODULE = "__body__"


class Description(TypedDict):
    """A description of description.go."""

    name: str
    handler: str
    kind: str
    body: str
    dedented: str
    arguments: TypeDescription
    result: TypeDescription


def settle() -> None:
    """Ends the boot."""
    network.install()
    # Of the settings of the build, only this one means anything here.
    zones = {"TZPATH": f"{sys.prefix}/zoneinfo"}
    vars(sysconfig)["_init_posix"] = lambda settings: settings.update(zones)
    for name in _PRELOADED.split():
        importlib.import_module(name)
    importlib.import_module("millrace.urlopen").install()  # it imports urllib.request
    sys.setrecursionlimit(_RECURSION_LIMIT)
    sys.set_int_max_str_digits(0)  # a NUMERIC can be longer, and a call has a time limit
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    gc.collect()
    gc.freeze()


def load(text: str) -> tuple[object, ...]:
    """Runs the top level of a body, and returns the members of the driver's function."""
    description: Description = json.loads(text)
    os.environ.update(entry.partition("=")[::2] for entry in _millrace.environment())
    random.seed()
    sys.path.append(MODULES_DIR)
    module = sys.modules[_BODY_MODULE] = ModuleType(_BODY_MODULE)
    namespace = vars(module)
    namespace.update(plpy=plpy, SD={})

    kind, arguments = description["kind"], make_type(description["arguments"])
    result = (make_row_type if kind == "table" else make_type)(description["result"])
    tree = body.parse(description["dedented"], description["body"])
    if kind == "aggregate":
        return _KINDS.index(kind), arguments, result, *aggregate.define(tree, namespace)
    names = list(arguments.fields)
    call = body.define(tree, description["name"], description["handler"], names, namespace)
    return _KINDS.index(kind), arguments, result, call, None, None, None, None
