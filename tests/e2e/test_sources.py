"""The source tree itself: its layers, and where it can lie."""

import re
import shutil

import pytest
from harness import ROOT

# What each folder may include, besides what those may.
ARROWS = {
    "common": [],
    "model": ["common"],
    "rules": ["model"],
    "checker": ["rules"],
    "channel": ["model"],
    "session": ["checker", "channel"],
    "cupti": ["session"],
    "interpose": ["cupti"],
    "ptx": ["model"],
    "binary": ["ptx"],
    "report": ["model"],
    "helper": ["binary", "report", "channel"],
    "dryrun": ["binary"],
    "cli": ["report", "channel"],
}


def below(folder):
    return {folder}.union(*map(below, ARROWS[folder]))


def includes_against_the_arrows(folder, text):
    included = re.findall(r'^#include "(\w+|\.\.)/', text, re.M)
    return set(included) - below(folder) - {"generated"}


def test_an_include_against_the_arrows_is_seen():
    assert includes_against_the_arrows("rules", '#include "model/a.hpp"\n#include "session/b.hpp"') == {"session"}


@pytest.mark.parametrize("folder", ARROWS)
def test_includes_follow_the_arrows(folder):
    files = [file for file in (ROOT / folder).rglob("*") if file.suffix in (".cpp", ".hpp", ".cu", ".c", ".S")]
    assert files
    assert not {file: wrong for file in files if (wrong := includes_against_the_arrows(folder, file.read_text()))}


def test_sources_under_a_path_with_a_space_configure_and_generate_their_files(cuvet, tmp_path):
    sources = tmp_path / "my sources"
    shutil.copytree(ROOT, sources, ignore=lambda folder, names: {"build", ".git"} if folder == str(ROOT) else ())
    for command in (
        ["cmake", "-S", sources, "-B", sources / "build", "-G", "Ninja"],
        ["cmake", "--build", sources / "build", "--target", "generated/support.ptx.inc", "empty_driver"],
    ):
        run = cuvet.execute(command)
        assert run.status == 0, run
    assert "cuvet_examine" in (sources / "build/generated/support.ptx.inc").read_text()
