"""The guest's code, linked or copied into a scratch folder."""

import subprocess
import sys
from pathlib import Path

import pytest

from coderefine.judge.trees import guest_code


@pytest.mark.parametrize("is_linked", [True, False])
def test_what_judged_code_left_in_its_place_is_undone(tmp_path, is_linked):
    guest_code.place(tmp_path, is_linked=is_linked)
    package = tmp_path / guest_code.PACKAGE
    (package / "wire").rename(tmp_path / "moved")
    (package / "wire").mkdir()
    (package / "wire" / "codec.py").write_text("raise SystemExit(1)")
    (tmp_path / "json.py").write_text("raise SystemExit(1)")
    guest_code.place(tmp_path, is_linked=is_linked)
    command = [sys.executable, "-c", f"import {guest_code.PACKAGE}.guest.main"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0
    assert (package / "wire").is_symlink() == is_linked


def test_a_sound_link_stays_since_a_guest_may_be_importing_through_it(tmp_path, monkeypatch):
    guest_code.place(tmp_path, is_linked=True)
    monkeypatch.setattr(guest_code.os, "unlink", pytest.fail)
    guest_code.place(tmp_path, is_linked=True)
    assert (tmp_path / guest_code.PACKAGE / "guest" / "main.py").is_file()


def test_only_our_own_interpreter_can_use_our_bytecode(tmp_path):
    assert guest_code.may_link(Path(sys.executable))
    assert not guest_code.may_link(tmp_path / "python3.9")
