"""A person's session of games in the terminal."""

import io
import re
import sys
from collections import Counter

import pandas as pd
from rich.console import Console
from rich.text import Text

from selfplay.cli.arguments import TableFormat
from selfplay.cli.output import print_table, print_text
from selfplay.errors import GameError
from selfplay.play.session import Session
from selfplay.terminal import printable
from selfplay_envs.drawing import Drawing, actions_on
from selfplay_envs.model import CHANCE

_MOST_LISTED, _MOST_RATED, _LONGEST_TYPED_NAME = 12, 20, 16


def play_in_terminal(session: Session) -> None:
    """Until its games are over, or the person leaves."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    print_text(f"This is {session.game.name}.\n{_help(session)}")
    if session.note:
        print_text(session.note)
    try:
        while session.can_start:
            _play_game(session)
    except (EOFError, KeyboardInterrupt):
        print(f"\nFinal score: {session.score}")


def _help(session: Session) -> str:
    undo = "u to undo, " if session.offers_undo else ""
    return f"Enter a move, ? for the agent's view of your moves, {undo}or q to quit."


def _play_game(session: Session) -> None:
    session.new_game()
    names, told = session.seat_names, 0
    print_text(f"\nGame {session.number}. You are {names[session.seat]}. {session.company}")
    while True:
        while session.is_waiting:
            session.reply()
        for seat, _, name in session.moves[told:]:
            if seat == CHANCE:
                print_text(f"Chance: {name}.")
            elif seat == session.seat:
                print_text(f"You play {name}.")
            else:
                print_text(f"{names[seat]} plays {name}.")
        told = len(session.moves)
        frame, choices = session.frame(), _distinct(session.choices)
        text = frame.as_text(names, choices) if isinstance(frame, Drawing) else str(frame)
        board = Text(f"\n{printable(text)}\n")
        board.highlight_regex(r"\bX\b", "bold blue")
        board.highlight_regex(r"\bO\b", "bold red")
        Console(soft_wrap=True).print(board)
        if session.verdict:
            break
        _take_turn(session, choices, printable(_prompt(choices, actions_on(frame))))
    print(f"{session.verdict} Score: {session.score}")


def _distinct(names: dict[int, str]) -> dict[int, str]:
    """Where two actions have one name, each has its number too."""
    counts = Counter(name.strip() for name in names.values())
    return {
        action: name.strip() if counts[name.strip()] == 1 else f"{name.strip()} #{action}"
        for action, name in names.items()
    }


def _words(text: str) -> tuple[str, ...]:
    """Case, spacing, commas and brackets make no difference."""
    return tuple(filter(None, re.split(r"[\s,:;(){}\[\]]+", text.lower())))


def _is_number(word: str) -> bool:
    return word.lstrip("-").isdecimal()


def _is_menu(choices: dict[int, str]) -> bool:
    """Whether the names are too long to type, so that each is offered under its number."""
    are_long = max(map(len, choices.values())) > _LONGEST_TYPED_NAME
    return are_long and not any(_is_number(name) for name in choices.values())


def _meant(typed: str, choices: dict[int, str]) -> int | None:
    """The action that the person has named, unless that is in any doubt."""
    words = {action: _words(name) for action, name in choices.items()}
    ways = [
        {action for action, name in choices.items() if name == typed.strip()},
        {action for action in choices if words[action] == _words(typed) != ()},
    ]
    # A number must never be taken for an action's own where it could be part of a name.
    if _is_menu(choices) or not any(_is_number(word) for name in words.values() for word in name):
        ways.append({action for action in choices if str(action) == typed.strip()})
    # A word that begins every name, as the colour does in OpenSpiel's "B h11", may be left out.
    first, *others = {name[:1] for name in words.values()}
    if first and not (others or _is_number(first[0]) or _is_menu(choices)):
        ways.append({action for action in choices if words[action][1:] == _words(typed) != ()})
    return next((found.pop() for found in ways if len(found) == 1), None)


def _prompt(choices: dict[int, str], on_board: set[int]) -> str:
    if _is_menu(choices):
        menu = "".join(f"{action:>5}  {name}\n" for action, name in choices.items())
        return f"{menu}Your move (one of these numbers): "
    names = [name for action, name in choices.items() if action not in on_board]
    if len(choices) <= _MOST_LISTED or len(names) == len(choices):
        return f"Your move ({', '.join(choices.values())}): "
    example = next(name for action, name in choices.items() if action in on_board)
    return f"Your move ({', or '.join([f'a cell such as {example}', *names])}): "


def _take_turn(session: Session, choices: dict[int, str], prompt: str) -> None:
    while (action := _meant(typed := input(prompt), choices)) is None:
        command = typed.strip().lower()
        if command in ("q", "quit", "exit"):
            raise EOFError
        if command in ("?", "values"):
            _advise(session)
        elif command in ("u", "undo"):
            try:
                return session.undo()
            except GameError as error:
                print_text(f"{str(error).capitalize()}.")
        else:
            print(f"That is not a legal move.\n{_help(session)}")
    return session.play(action)


def _advise(session: Session) -> None:
    advice = session.advice()
    print_text(advice.remark)
    if advice.ratings:
        table = pd.DataFrame(advice.ratings[:_MOST_RATED]).astype({"value": float})
        has_visits = advice.ratings[0].visits is not None
        table = table.rename(columns={"name": "move", "share": "probability"})
        shown = table[["move", "visits" if has_visits else "probability", "value"]]
        print_table(shown.dropna(axis="columns", how="all"), TableFormat.table)
    if advice.value is not None:
        print(f"It values the position at {advice.value:+z.3f}.")
