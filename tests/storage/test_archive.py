import io
import json
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selfplay
from selfplay.runtime.storage.archive import pack, unpack

AGENT = {"a": {"games": 50, "opponents": "random"}}
CONTENT = pack("agent", {"note": "x"}, {"grid": np.arange(600.0).reshape(20, 30), "n": np.array(3)})


def rezipped(name, content):
    buffer = io.BytesIO(CONTENT)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def test_an_archive_is_plain_npz():
    arrays = np.load(io.BytesIO(CONTENT), allow_pickle=False)
    assert json.loads(arrays["meta"].tobytes()) == {"format": 3, "kind": "agent", "note": "x"}
    assert arrays["grid"][19, 29] == 599
    assert unpack(CONTENT, "agent", "it")[1]["n"].shape == ()


@given(st.integers(0, len(CONTENT) - 1))
def test_a_cut_file_is_refused(length):
    with pytest.raises(selfplay.SelfplayError, match="cut short"):
        unpack(CONTENT[:length], "agent", "it")


def test_a_flipped_byte_is_refused_or_harmless():
    for place in range(len(CONTENT)):
        damaged = bytearray(CONTENT)
        damaged[place] ^= 0x55
        try:
            _, arrays = unpack(bytes(damaged), "agent", "it")
        except selfplay.SelfplayError:
            continue
        assert arrays.get("grid", np.arange(600)).ravel().tolist() == list(range(600))


def test_foreign_newer_and_pickled_files_are_refused():
    foreign, pickled = io.BytesIO(), io.BytesIO()
    np.savez(foreign, weights=np.zeros(3))
    np.save(pickled, np.array([print], object))
    for content, cause in [
        (foreign.getvalue(), "is not a selfplay agent"),
        (pack("checkpoint", {}, {}), "is not a selfplay agent"),
        (pack("agent", {"format": 4}, {}), "has format 4.*upgrade"),
        (rezipped("code.npy", pickled.getvalue()), "damaged"),
    ]:
        with pytest.raises(selfplay.SelfplayError, match=cause):
            unpack(content, "agent", "it")


def test_huge_claims_are_refused_before_memory_is_taken():
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with pytest.raises(selfplay.SelfplayError, match="damaged"):
        unpack(rezipped("huge.npy", header.getvalue()), "agent", "it")
    lying = bytearray(CONTENT)
    struct.pack_into("<I", lying, lying.rindex(b"PK\x01\x02") + 24, 2**31)
    with pytest.raises(selfplay.SelfplayError, match="claims"):
        unpack(bytes(lying), "agent", "it")
    with pytest.raises(selfplay.SelfplayError, match=r"raise limits\.table_mb"):
        unpack(pack("agent", {}, {"zeros": np.zeros(2**18)}), "agent", "it", limit_mb=1)


def test_an_agent_whose_arrays_do_not_fit_is_refused(train, tmp_path):
    meta, arrays = unpack((train(AGENT).path / "agents/a/seed-0.npz").read_bytes(), "agent", "it")
    keys = arrays["learner/keys"]
    for changed in (
        {},
        arrays | {"learner/keys": keys[:-1]},
        arrays | {"learner/keys": keys * 0.5},
    ):
        (tmp_path / "odd.npz").write_bytes(pack("agent", meta, changed))
        with pytest.raises(selfplay.SelfplayError, match="the saved agent a"):
            selfplay.player(tmp_path / "odd.npz")


@pytest.mark.parametrize("name", ["manifest.json", "final.parquet", "training.parquet"])
def test_a_run_with_a_cut_foreign_or_lost_file_says_which(train, name):
    path = train(AGENT).path
    foreign = pd.DataFrame({"x": [1]}).to_parquet() if "parquet" in name else b"[]"
    for content in ((path / name).read_bytes()[:60], foreign):
        (path / name).write_bytes(content)
        with pytest.raises(selfplay.SelfplayError, match=f"{name}|not a selfplay run"):
            selfplay.load_run(path)
    (path / name).unlink()
    with pytest.raises(selfplay.SelfplayError, match=name):
        selfplay.load_run(path)
