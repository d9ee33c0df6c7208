import shutil

from harness import ROOT, Cuvet


def test_a_clone_under_a_path_with_a_space_builds_installs_and_works(cuvet, builder, tmp_path):
    clone, prefix = tmp_path / "my sources/cuvet", tmp_path / "my tools"
    for command in (
        ["git", "clone", ROOT.as_uri(), clone],
        [clone / "scripts/build"],
        ["cmake", "--install", clone / "build", "--prefix", prefix],
    ):
        run = cuvet.execute(command, seconds=1500)
        assert run.status == 0, run
    shutil.rmtree(clone)
    run = Cuvet(prefix, tmp_path)("--dry-run", builder(ROOT / "examples/blur.cu", "-g"))
    assert run.status == 66 and "host-pointer" in run.rules, run
