"""The table of final scores, for a LaTeX manuscript."""

import math

from socialrl.reporting.cells import Cell
from socialrl.stats.wording import number

LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}
LATEX_TABLE = r"""\begin{table}  % needs \usepackage{booktabs}
\centering
\caption{CAPTION}
\begin{tabular}{lrrrc}
\toprule
Condition & Seeds & $M$ & $SD$ & 95\% CI \\
\midrule
ROWS
\bottomrule
\end{tabular}
\end{table}"""


def latex(cell: Cell) -> str:
    def escaped(text: str) -> str:
        return "".join(LATEX.get(char, char) for char in text)

    def maths(value: float) -> str:
        return "--" if math.isnan(value) else f"${number(value).replace(',', '{,}')}$"

    rows = [
        rf"{escaped(str(name))} & {row['n']:.0f} & {maths(row['mean'])} & "
        rf"{maths(row['sd'])} & [{maths(row['low'])}, {maths(row['high'])}] \\"
        for name, row in cell.summary.iterrows()
    ]
    where = f" ({cell.title})" if cell.title else ""
    caption = escaped(f"Mean {cell.outcome_name}, over seeds{where}.")
    return LATEX_TABLE.replace("ROWS", "\n".join(rows), 1).replace("CAPTION", caption, 1)
