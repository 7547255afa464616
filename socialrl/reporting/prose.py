"""The report's sentences: the finding, results and methods, and a LaTeX table."""

import math
from collections.abc import Iterable

from socialrl.reporting.cells import Cell
from socialrl.settings import Table, flatten
from socialrl.stats.tests import ALPHA
from socialrl.stats.wording import apa, number

TEST_NAMES = {
    "welch": "Welch's t-tests",
    "student": "Student's t-tests",
    "pooled": "t-tests with the standard deviation pooled over all conditions",
    "paired": "paired t-tests",
}
RULE_NAMES = {
    "fading": "a fading share of teacher games",
    "drop": "DRoP (Wang & Taylor, 2019)",
    "hat": "HAT (Taylor et al., 2011)",
    "chat": "CHAT (Wang & Taylor, 2017)",
    "dagger": "DAgger (Ross et al., 2011)",
    "requests": "DRoP with demonstration requests (Wang & Taylor, 2019)",
    "adaptive": "socialrl's adaptive share of teacher games",
}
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


def listed(words: Iterable[str], last: str = "and") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def finding(cell: Cell) -> str:
    """Who did best alone, and which gaps the seeds can vouch for."""
    means, seeds = cell.summary["mean"], cell.summary["n"]
    best = means.idxmax()
    verb = "did best on its own, with" if len(means) > 1 else "reached"
    text = (
        f"“{best}” {verb} a mean of {number(means[best], 1)} ({cell.score_name}, "
        f"{seeds[best]} seed{'s' * int(seeds[best] != 1)})."
    )
    groups: dict[str, list[str]] = {"ahead": [], "unclear": [], "untested": []}
    for row in cell.tests("seed").itertuples():
        if best in (row.a, row.b) and (other := row.b if row.a == best else row.a) in means:
            tested = "ahead" if row.p_adjusted < ALPHA else "unclear"
            verdict = "untested" if math.isnan(row.p) else tested
            groups[verdict].append(f"“{other}” ({number(means[other], 1)})")
    for verdict, sentence in (
        ("ahead", "It was reliably ahead of {}."),
        ("unclear", "These seeds cannot tell it apart from {}."),
        (
            "untested",
            "With too few seeds, or no variation between them, it could not be tested against {}.",
        ),
    ):
        if names := groups[verdict]:
            text += " " + sentence.format(
                listed(names) if len(names) <= 6 else f"{len(names)} other conditions"
            )
    return text


def sentences(cell: Cell) -> list[str]:
    def described(name: str) -> str:
        row = cell.summary.loc[name]
        return f"the {name} condition (M = {number(row['mean'])}, SD = {number(row['sd'])})"

    written = []
    for row in cell.tests("seed").itertuples():
        if not math.isnan(row.t):
            verb = (
                "did not differ significantly from"
                if row.p_adjusted >= ALPHA
                else f"was {'higher' if row.t > 0 else 'lower'} than"
            )
            written.append(
                f"The final score in {described(row.a)} {verb} "
                f"that in {described(row.b)}, {apa(row)}."
            )
    return written


def _pairs(table: Table) -> str:
    return ", ".join(
        f"{key.replace('.', ' ').replace('_', ' ')} = {value}"
        for key, value in flatten(table).items()
        if key != "kind"
    )


def _learner(learner: Table) -> str:
    if ":" in learner["kind"]:
        return f"The learner was {learner['kind']} ({_pairs(learner)})."
    explore = learner["explore"]
    exploring = f"was {explore['end']:g}"
    if explore["start"] != explore["end"]:
        span = f"{explore['games']:,} games" if "games" in explore else "training"
        exploring = f"went from {explore['start']:g} to {explore['end']:g} over {span}"
    rates = f"learning rate {learner['learning_rate']:g}, discount {learner['discount']:g}"
    if learner["kind"] == "q-learning":
        table = "a table" if learner["tilings"] == 1 else f"{learner['tilings']} tilings"
        return (
            f"The learner used Q-learning on {table} ({rates}). "
            f"The chance of a random action {exploring}."
        )
    replayed = (
        "whole games" if learner["window"] == "game" else f"{learner['window']}-turn sequences"
    )
    network = (
        f"the network {learner['network']}"
        if "network" in learner
        else "an LSTM and a linear layer"
    )
    return (
        f"The learner was a {'double ' * learner['double']}deep Q-network "
        f"with {network} ({learner['hidden']} units). "
        f"After each game it made {learner['updates_per_game']} Adam "
        f"update{'s' * (learner['updates_per_game'] > 1)} "
        f"({rates}, {learner['loss']} loss) on {learner['batch']} {replayed} drawn from the last "
        f"{learner['replay_games']:,} games, with a target network "
        f"copied every {learner['target_every']:,} games. "
        f"The chance of a random action {exploring}."
    )


def _teachers(arms: list[Table]) -> str:
    text = ""
    shares = sorted(
        {rule["share"] for arm in arms if (rule := arm["essence"]["reliance"])["kind"] == "share"}
        - {0}
    )
    if shares:
        text += (
            f" A teacher played {listed((f'{100 * share:g}%' for share in shares), 'or')} "
            "of the training games, evenly spaced."
        )
    if kinds := [
        kind
        for kind in dict.fromkeys(arm["essence"]["reliance"]["kind"] for arm in arms)
        if kind != "share"
    ]:
        text += (
            f" Reliance on teachers was {'also ' * bool(shares)}set by "
            f"{listed((RULE_NAMES.get(kind, kind) for kind in kinds), 'or')}."
        )
    teachers = {
        name: teacher
        for arm in reversed(arms)
        for name, teacher in arm["essence"]["teachers"].items()
    }
    for name, teacher in sorted(teachers.items()):
        what = {
            "pretrained": f"an agent trained alone for {teacher.get('games', 0):,} games",
            "prior": f"a {teacher.get('model')} model fitted to demonstrations",
            "recorded": "a set of recorded games",
            "person": "a person",
        }.get(teacher["kind"], f"a {teacher['kind']} player")
        if teacher.get("world"):
            what += f" ({_pairs(teacher['world'])})"
        noise = f", with {100 * teacher['noise']:g}% random actions" * bool(teacher["noise"])
        text += f" The teacher “{name}” was {what}{noise}."
    return text


def _varied(arms: list[Table]) -> list[str]:
    """The settings, other than reliance, that have more than one value in the study."""
    values: dict[str, set[str]] = {}
    for arm in arms:
        for key, value in flatten(arm["essence"] | {"reliance": {}, "code": {}}).items():
            values.setdefault(key, set()).add(str(value))
    return [key for key, seen in values.items() if len(seen) > 1]


def methods(manifest: Table) -> str:
    arms, how = manifest["arms"], manifest["statistics"]
    first, test = arms[0]["essence"], arms[0]["essence"]["test"]
    varied = _varied(arms)
    seeds = listed(map(str, sorted({len(arm["runs"]) for arm in arms})), "or")
    return (
        f"Agents were trained with socialrl {manifest['versions']['socialrl']} "
        f"for {first['games']:,} games "
        f"in the {first['world']['kind']} world ({_pairs(first['world'])}), "
        f"with {seeds} seeds per condition. "
        f"{_learner(first['learner'])}{_teachers(arms)} "
        f"Every {test['every']:,} games the learner played "
        f"{test['games']:,} test games alone and without learning"
        + (f" ({_pairs(test['world'])})" if test["world"] else "")
        + (f", with {100 * test['explore']:g}% random actions" if test["explore"] else "")
        + f", and {test['final_games']:,} more at the end; the score was {arms[0]['score']}. "
        + (
            "These values are those of the first condition; "
            f"the study also varied {listed(varied)}. "
            if varied
            else ""
        )
        + "Conditions were compared on each seed's mean final score "
        f"with two-sided {TEST_NAMES[how['test']]}, "
        f"with {how['adjust'].capitalize()} correction over all pairs of conditions"
        + (" within each combination of swept values." if arms[0]["cell"] else ".")
    )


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
    caption = escaped(
        f"Final {cell.score_name}, over seeds{f' ({cell.title})' * bool(cell.title)}."
    )
    return LATEX_TABLE.replace("ROWS", "\n".join(rows), 1).replace("CAPTION", caption, 1)
