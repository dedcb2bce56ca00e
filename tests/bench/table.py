"""Results as Markdown."""


def figure(value: float) -> str:
    """Three significant digits, or all before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratio(value: float, base: float) -> str:
    return f"{figure(value / base)} ×" if base > 0 else "n/a"


class Table:
    def __init__(self, title: str, *columns: str) -> None:
        self.title = title
        self.rows = [list(columns), ["---", *["--:"] * (len(columns) - 1)]]

    def add(self, *cells: str | float) -> None:
        self.rows.append([cell if isinstance(cell, str) else figure(cell) for cell in cells])

    def __str__(self) -> str:
        return "\n".join([f"### {self.title}\n", *(f"| {' | '.join(row)} |" for row in self.rows)])
