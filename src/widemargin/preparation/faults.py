"""How preparing a table fails."""


class CellError(ValueError):
    """A cell that its column cannot hold. Whoever read the file knows the row's line in it."""

    def __init__(self, row: int, column: str, cell: object, fault: str) -> None:
        super().__init__(row, column, cell, fault)
        self.row, self.column, self.cell, self.fault = row, column, cell, fault

    def __str__(self) -> str:
        return f"row {self.row + 1}, column {self.column!r}: {str(self.cell)[:40]!r} {self.fault}"
