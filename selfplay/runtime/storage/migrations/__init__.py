"""Brings the files of earlier formats up to the present one, in memory.

A step changes a file's facts and arrays in place. A file of format 1 goes through the steps of
format 1 and then those of format 2.
"""

from collections.abc import Callable
from typing import Any

from selfplay.arrays import Arrays
from selfplay.runtime.storage.migrations import format_1, format_2, networks

ArchiveStep = Callable[[dict[str, Any], Arrays], None]
ManifestStep = Callable[[dict[str, Any]], None]

# By the format that they start from, and the kind of archive.
_ARCHIVE_STEPS: dict[tuple[int, str], list[ArchiveStep]] = {
    (1, "agent"): [format_1.agent_from_1],
    (1, "checkpoint"): [format_1.checkpoint_from_1],
    (2, "agent"): [format_2.agent_from_2, networks.agent_networks],
    (2, "checkpoint"): [format_2.checkpoint_from_2, networks.checkpoint_networks],
}
_MANIFEST_STEPS: dict[int, list[ManifestStep]] = {
    1: [format_1.manifest_from_1],
    2: [format_2.manifest_from_2, networks.manifest_networks],
}


def migrated(meta: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    for (start, kind), steps in _ARCHIVE_STEPS.items():
        if kind == meta["kind"] and start >= meta["format"]:
            for step in steps:
                step(meta, arrays)
    return meta, arrays


def migrate_manifest(manifest: dict[str, Any]) -> None:
    for start, steps in _MANIFEST_STEPS.items():
        if start >= manifest["format"]:
            for step in steps:
                step(manifest)
