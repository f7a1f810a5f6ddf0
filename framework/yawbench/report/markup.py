"""Tables as Markdown and as LaTeX. Whatever users named stays text."""

import re
from collections.abc import Sequence

from yawbench.report.summary import Cell, Sheet, printable

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # A bracket or a star at the start of a row would be taken as an argument of the line break before it.
    | {mark: f"{{{mark}}}" for mark in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"$^\circ$",
        "±": r"$\pm$",
        "−": "$-$",
        "–": "--",
        "\ufffd": "?",
    }
)


def as_markdown(sheets: Sequence[Sheet], notes: Sequence[str]) -> str:
    lines = [f"Note: {_markdown(note)}\n" for note in notes]
    for sheet in sheets:
        rule = ["---"] * sheet.labels + ["--:"] * (len(sheet.columns) - sheet.labels)
        rows = [list(map(_markdown, sheet.columns)), rule, *(list(map(_markdown_cell, row)) for row in sheet.rows)]
        lines += [f"**{_markdown(sheet.title)}**\n", *(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join(lines)


def as_latex(sheets: Sequence[Sheet], notes: Sequence[str]) -> str:
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% Note: {printable(note)}" for note in notes)]
    for sheet in sheets:
        columns = "l" * sheet.labels + "r" * (len(sheet.columns) - sheet.labels)
        lines += [
            rf"\begin{{table*}}\centering\footnotesize\caption{{{_latex(sheet.title)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(map(_latex, sheet.columns)) + r" \\",
            r"\midrule",
            *(" & ".join(map(_latex_cell, row)) + r" \\" for row in sheet.rows),
            r"\bottomrule",
            r"\end{tabular}",
            "\\end{table*}\n",
        ]
    return "\n".join(lines)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def _markdown_cell(cell: Cell) -> str:
    text = f"**{_markdown(cell.text)}**" if cell.best else _markdown(cell.text)
    return f"{text} ({cell.interval})" if cell.interval else text


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX)


def _latex_cell(cell: Cell) -> str:
    text = rf"\textbf{{{_latex(cell.text)}}}" if cell.best else _latex(cell.text)
    return rf"{text} {{\tiny ({_latex(cell.interval)})}}" if cell.interval else text
