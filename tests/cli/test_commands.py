import sys

import numpy as np
import pytest
from PIL import Image

import toys
import yawbench as yb
from yawbench.cli import main

HEAVY = {"cv2", "scipy", "sklearn", "numba", "onnxruntime", "onnx", "matplotlib", "dask", "torch"}
TOY = ["-p", "deep", "--plugin", toys.__file__, *(f"--set={kind}=toy" for kind in toys.TABLE)]


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["yawbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(("arguments", "also"), [(["--help"], {"numpy", "pydantic"}), (["plugins", "list"], set())])
def test_looking_around_imports_nothing_heavy(arguments, also):
    done = toys.run([sys.executable, "-X", "importtime", "-m", "yawbench", *arguments])
    assert done.returncode == 0
    assert not (HEAVY | also) & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "-p", "depe"], "Did you mean 'deep'"),
        (["compare", "nothing.toml"], "nothing.toml"),
        (["compare", "--data", "nowhere"], "nowhere"),
        (["compare", "--jobs", "0"], "at least 1"),
        (["inspect", "nothing.jpg", "-p", "deep"], "nothing.jpg"),
        (["train", "nothing.toml"], "nothing.toml"),
        (["plugins", "check", "elipsoid"], "Did you mean 'ellipsoid'"),
        (["models", "fetch", "yunet"], "Did you mean"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(cli, arguments, message):
    status, output = cli(*arguments)
    assert status == 2
    assert output.startswith("Error: ")
    assert message in output


def test_the_list_shows_package_options_needs_yaw_and_model(cli):
    output = cli("plugins", "list")[1]
    for part in ("yunet  [yawbench_plugins.yunet]", "size=192", "needs: labels", "yaw: -90 to 90", ".npz (present)"):
        assert part in output


def test_inspect_draws_each_stage_and_overwrites_no_photograph(cli, tmp_path):
    toys.photographs(tmp_path, people=1, orders={(0, 90): toys.BLANK})
    assert cli("inspect", "p0_0.png", *TOY)[0] == 0
    assert Image.open("inspect.png").width > 4 * 256
    status, output = cli("inspect", "p0_90.png", *TOY)
    assert (status, Image.open("inspect.png").width) == (1, 256)
    assert "failed: no face found" in output
    before = yb.load_image("p0_0.png")
    assert cli("inspect", "p0_0.png", *TOY, "--out", "p0_0.png")[0] == 2
    np.testing.assert_array_equal(yb.load_image("p0_0.png"), before)


def test_the_cache_is_counted_and_cleared(cli, tmp_path, calls):
    assert cli("compare", "--data", toys.photographs(tmp_path), *TOY, "-j1", "--no-report")[0] == 0
    assert "\n0 entries" not in cli("cache", "info")[1]
    cli("cache", "clear")
    assert "\n0 entries" in cli("cache", "info")[1]


def test_the_list_fits_a_narrow_terminal(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert 70 < max(map(len, cli("plugins", "list", "aligner")[1].splitlines())) <= 80


def test_checking_a_package_that_is_not_installed_says_how_to_install_it(cli):
    cli("plugins", "new", "idea", "--stage", "aligner")
    status, output = cli("plugins", "check", "idea")
    assert (status, "pip install -e" in output) == (2, True)
