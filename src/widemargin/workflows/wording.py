"""A report's facts as lines of text."""

from collections.abc import Iterable, Iterator
from typing import Any

from rich.cells import cell_len

WIDTH = 100
MARGIN = 17
MOST_NAMED = 12
MOST_CLASSES = 30  # in a table
KINDS = {"number": "Numbers", "category": "Categories", "date": "Dates", "text": "Text"}
LISTS = *KINDS.values(), "Classes", "Left out", "Skipped"
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

Line = tuple[str, str]


def printable(value: object) -> str:
    """A cell must not be able to move the cursor or start a line."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(value))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _some(names: Iterable[object], total: int | None = None, most: int = MOST_NAMED) -> str:
    shown = [str(each) for each in names]
    more = (total or len(shown)) - len(shown[:most])
    return ", ".join(shown[:most]) + f" and {more:,} more" * (more > 0)


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def _data(facts: dict[str, Any]) -> Iterator[Line]:
    if "data" in facts:
        title = "Data" if "format" in facts else "Trained on"
        found = f" ({facts['format']})" if "format" in facts else ""
        yield title, f"{facts['data']}: {_count(facts['rows'], 'row')}{found}"
    for number, sentence in enumerate(facts.get("assumed", [])):
        yield "" if number else "Assumed", sentence
    target = f" (target: {facts['target']})" if facts.get("target") else ""
    yield "Task", facts["task"] + target
    if classes := facts.get("classes"):
        yield "Classes", _some(classes)
    orders = facts.get("date_orders", {})
    for kind, names in facts.get("columns", {}).items():
        shown = [f"{n} ({DATE_ORDERS[orders[n]]})" if n in orders else n for n in names]
        yield KINDS[kind], _some(shown)
    if left_out := facts.get("left_out"):
        yield "Left out", _some((f"{name} ({why})" for name, why in left_out.items()), most=40)
    if skipped := facts.get("rows_without_target"):
        places = _some(facts["first_rows_without_target"], skipped)
        yield "Skipped", f"{_count(skipped, 'row')} with no target: {places}"


def _model(facts: dict[str, Any]) -> Iterator[Line]:
    model = facts["model"]
    parameters = [
        f"{name}={_number(value).replace(',', '') if isinstance(value, float) else value}"
        for name, value in model["parameters"].items()
    ]
    kernel = [f"{model['kernel']} kernel"] if "kernel" in model else []
    yield "Model", ", ".join([model["estimator"], *kernel, *parameters])
    yield "Features", f"{model['features']:,}, {'scaled' if model['scaled'] else 'not scaled'}"
    if tuning := facts.get("tuning"):
        tried = _count(tuning["trials"], "setting")
        yield "Tuning", f"the best of {tried} of {', '.join(tuning['best'])}"
    if "support_vectors" in model:
        yield "Support vectors", f"{model['support_vectors']:,}"
    if widths := model.get("margin_widths"):
        low, high = _number(min(widths)), _number(max(widths))
        yield "Margin width", f"{low} to {high}, over {len(widths)} machines" if widths[1:] else low


def _figures(facts: dict[str, Any]) -> Iterator[Line]:
    method, baseline = facts["method"], facts.get("baseline")
    if not facts["measured_rows"]:
        yield "Not measured", method
    elif "error_rate" in facts:
        yield "Error rate", f"{facts['error_rate']:.2%} {method}"
        accuracy, balanced = facts["accuracy"], facts["balanced_accuracy"]
        by_class = f", or {balanced:.2%} with all classes weighed alike"
        yield "Accuracy", f"{accuracy:.2%}" + by_class * (abs(accuracy - balanced) > 0.01)
        yield (
            "Baseline",
            f"{facts['baseline']['error_rate']:.2%} error from always giving the commonest class",
        )
    elif baseline:
        yield "R2", f"{_number(facts['r2'])} {method}"
        yield from ((name.upper(), _number(facts[name])) for name in ("rmse", "mae"))
        errors = f"RMSE {_number(baseline['rmse'])} and MAE {_number(baseline['mae'])}"
        yield "Baseline", f"{errors} from always giving the mean"
    else:
        yield "Flagged", f"{facts['share_flagged']:.2%} {method}"
    for key, title, spell in (
        ("training_error_rate", "Training error", _percent),
        ("training_r2", "Training R2", _number),
        ("training_share_flagged", "In training", lambda share: f"{share:.2%} flagged"),
    ):
        if key in facts:
            rows = facts["training_rows_measured"]
            yield title, spell(facts[key]) + f" on {rows:,} of the rows" * (rows < facts["rows"])


def _table(rows: list[list[Any]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        rest = (f"  {gap}{cell}" for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append(row[0] + gaps[0] + "".join(rest))
    return lines


def _class_table(classes: list[dict[str, Any]]) -> list[str]:
    titles = {"precision": "Precision", "recall": "Recall", "share_flagged": "Flagged"}
    keys = [key for key in titles if key in classes[0]]
    largest = sorted(range(len(classes)), key=lambda k: -classes[k]["rows"])[:MOST_CLASSES]
    rows = [
        [each["class"], f"{each['rows']:,}", *(_percent(each[key]) for key in keys)]
        for each in map(classes.__getitem__, sorted(largest))
    ]
    more = len(classes) - len(rows)
    lines = _table([["Class", "Rows", *map(titles.get, keys)], *rows])
    return lines + [f"and {more:,} smaller classes, which --json lists"] * (more > 0)


def _confusion(names: list[Any], matrix: list[list[int]]) -> list[str]:
    if len(names) <= MOST_CLASSES:
        rows = [[name, *row] for name, row in zip(names, matrix, strict=True)]
        lines = _table([["Actual \\ predicted", *names], *rows])
        if cell_len(lines[0]) <= WIDTH:
            return lines
        rows = [[f"{number:>2} {row[0]}", *row[1:]] for number, row in enumerate(rows, 1)]
        lines = _table([["Actual \\ predicted", *range(1, len(names) + 1)], *rows])
        if cell_len(lines[0]) <= WIDTH:
            return lines
    mistakes: list[list[Any]] = [
        [f"{names[actual]} taken for {names[predicted]}", count]
        for actual, row in enumerate(matrix)
        for predicted, count in enumerate(row)
        if count and actual != predicted
    ]
    worst = sorted(mistakes, key=lambda each: -each[1])[:10]
    lines = _table([["Commonest mistakes", "Rows"], *worst]) if worst else []
    return [*lines, "The confusion matrix is too wide to print: use --json or --figure confusion."]


def _fill(title: str, text: str) -> str:
    """Long lists are broken between their items."""
    lines = [f"{title + ':' * bool(title):<{MARGIN}}"]
    for number, item in enumerate(printable(text).split(", ", -1 if title in LISTS else 0)):
        if number and cell_len(lines[-1] + item) + 3 > WIDTH:
            lines[-1:] = lines[-1] + ",", " " * MARGIN + item
        else:
            lines[-1] += ", " * bool(number) + item
    return "\n".join(lines)


def describe(facts: dict[str, Any]) -> str:
    files = [(key.title(), facts[key]) for key in ("saved", "picture") if facts.get(key)]
    sections = [_data(facts), _model(facts), _figures(facts) if "method" in facts else ()]
    paragraphs = [[_fill(*line) for line in section] for section in sections]
    if classes := facts.get("per_class"):
        paragraphs.append(_class_table(classes))
        if matrix := facts.get("confusion_matrix"):
            paragraphs.append(_confusion([each["class"] for each in classes], matrix))
    paragraphs.append([_fill(*line) for line in files])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
