"""What an agent may be called. Its name is also a folder's name, and a spec."""

import re
import unicodedata
from collections.abc import Container, Iterable

from selfplay.errors import SpecError

RESERVED = ("random", "self", "rival", "past", "best_response", "exploiter")
_RIVAL = re.compile(r"\.rival([2-9]|[1-9]\d)?$")
UNSAFE_CHARACTER = re.compile(r'[<>:"/\\|?*()\x00-\x1f\x7f-\x9f]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_LONGEST = 200


def rival_name(agent: str, place: int) -> str:
    """Of the rival that sits so many seats past the one after the agent's."""
    return f"{agent}.rival{place + 1 if place else ''}"


def owner_of(name: str, agents: Container[str]) -> str:
    """The agent whose job saves this one: itself, unless it is a rival."""
    return name if name in agents else _RIVAL.sub("", name)


def _fault(name: str) -> str | None:
    if name in RESERVED:
        return "is reserved for an opponent"
    if name.casefold().endswith((".rival", ".npz")):
        return "ends in .rival or .npz, which are reserved"
    if unsafe := UNSAFE_CHARACTER.search(name):
        return f"is no safe folder name, as it contains {unsafe.group()!r}"
    if not name or name != name.strip().strip("."):
        return "is no safe folder name, as it is empty or starts or ends with a dot or a space"
    if _DEVICE.fullmatch(name):
        return "is no safe folder name, as Windows keeps it for a device"
    if len(name.encode(errors="replace")) > _LONGEST:
        return f"is no safe folder name, as it is over {_LONGEST} bytes long"
    return None


def folder_key(name: str) -> str:
    """Names with one key could share a folder."""
    return unicodedata.normalize("NFC", name).casefold()


def check_names(names: Iterable[str]) -> None:
    folders: dict[str, str] = {}
    for name in names:
        if fault := _fault(name):
            raise SpecError(f"agents: the name {name!r} {fault}; choose another")
        folder = folder_key(name)
        if folder in folders:
            raise SpecError(
                f"agents: {folders[folder]!r} and {name!r} differ at most in letter case or "
                "Unicode form, so they could share a folder; rename one"
            )
        folders[folder] = name
