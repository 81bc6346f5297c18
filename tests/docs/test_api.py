"""docs/api.md against the code."""

import inspect
import pkgutil
import re
from collections import defaultdict

import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from support import ROOT, clouds

import widemargin

PAGE = (ROOT / "docs/api.md").read_text("utf-8")
TABLES = defaultdict(list)  # the rows under each first heading
for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.MULTILINE):
    top, _, *rows = ([cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines())
    TABLES[top[0]] += rows


def code(cell):
    return re.findall("`(.*?)`", cell)


def name_of(call):
    return call.partition("(")[0]


DEFAULTS = {
    name: code(default) for names, default, _ in TABLES["Parameter"] for name in code(names)
}
KINDS = {
    name_of(code(row[0])[0]): set(row[1].split(", "))
    for row in TABLES["In `widemargin`"]
    if len(row) == 3
}
CALLS = {
    f"{code(heading)[0]}.{name_of(call)}": call
    for heading, rows in TABLES.items()
    if heading.startswith("In ")
    for row in rows
    for call in code(row[0])
}
# So that every optional method and attribute is there.
SETTINGS = {"kernel": "linear", "probability": True, "warm_start": True, "oob_score": True}
SETTINGS |= {"Cs": [1], "epsilons": [0.1], "cv": 2}


def public_names(module):
    for name in module.__all__:
        each = getattr(module, name)
        yield from public_names(each) if inspect.ismodule(each) else [f"{module.__name__}.{name}"]


def test_every_public_name_is_listed():
    methods = [name for name in vars(widemargin.spam.SpamFilter) if not name.startswith("_")]
    methods = [f"widemargin.spam.SpamFilter.{name}" for name in methods]
    assert set(CALLS) == {*public_names(widemargin), *methods}


@pytest.mark.parametrize("name", CALLS)
def test_a_signature_is_the_code_s(name):
    listed = []
    for part in CALLS[name].partition("(")[2][:-1].split(", "):
        is_shared = name_of(CALLS[name]) in KINDS and part in DEFAULTS
        listed.append(f"{part}={DEFAULTS[part][0]}" if is_shared else part)
    documented = inspect.signature(eval(f"lambda {', '.join(listed)}: None"))
    actual = inspect.signature(pkgutil.resolve_name(name)).parameters.values()
    assert list(documented.parameters.values()) == [
        each.replace(annotation=each.empty) for each in actual if each.name != "self"
    ]


def test_the_parameters_explained_are_those_taken():
    assert set(DEFAULTS) == {
        key for name in KINDS for key in getattr(widemargin, name)().get_params()
    }


def members_of(name):
    """Those whose "Of", such as "classifiers but linear, bagged", takes the estimator in."""
    own = {"all", f"`{name}`", *KINDS[name]}
    for members, of, _ in TABLES["Method"] + TABLES["Attribute"]:
        within, _, without = of.partition(" but ")
        if own & set(within.split(", ")) and not own & set(without.split(", ")):
            yield from code(members)


@pytest.mark.parametrize("name", KINDS)
def test_an_estimator_has_the_listed_methods_and_attributes(name):
    model, (X, y) = getattr(widemargin, name)(), clouds(rows=40, features=2)
    model.set_params(**{key: SETTINGS[key] for key in model.get_params() if key in SETTINGS})
    model.fit(pd.DataFrame(X, columns=["a", "b"]), y)
    names = {*dir(model), *dir(getattr(model, "best_estimator_", None))} - {*dir(BaseEstimator)}
    names = {each for each in names if not re.fullmatch(r"_.*|set_.*_request", each)}
    members = {name_of(member): member for member in members_of(name)}
    assert set(members) == {each for each in names - set(DEFAULTS) if hasattr(model, each)}
    for method, call in members.items():
        if call != method:
            listed = re.findall(r"\w+", call)[1:]
            assert (
                list(inspect.signature(getattr(model, method)).parameters)[: len(listed)] == listed
            )
