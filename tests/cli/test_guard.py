"""No command replaces what it reads, however the path is spelled, or a file that nobody named."""

from pathlib import Path

import pytest
from matplotlib.figure import Figure

from edge_pred.cli.own_files import TABLES_FILE
from edge_pred.offline.data.generated import generated_crowd
from edge_pred.offline.plots.files import picture
from tests import messages
from tests.cli.test_options import COMMANDS
from tests.scenes import table_of

CROWD = generated_crowd(6, 30.0)
SITE = "venues: [{type: exit, x: 2, y: 0, radius: 1}, {type: entrance, x: -2, y: 0, radius: 1}]"


@pytest.fixture
def refused(cli, tmp_path, monkeypatch):
    """Run a command that must fail with this cause, and leave every file as it was."""
    monkeypatch.chdir(tmp_path)
    Path("s/train").mkdir(parents=True)
    Path("site.yaml").write_text(SITE)
    table_of(Path("in.csv"), CROWD)

    def run(command, cause="is an input"):
        before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
        status, printed = cli(*command.split())
        assert status == 1 and cause in printed, printed
        assert before == {path: path.read_bytes() for path in before}

    return run


@pytest.mark.parametrize("verb", ["predict", "eval", "data convert", "venues --overwrite"])
@pytest.mark.parametrize("out", ["in.csv", "nope/../in.csv", "soft.csv", "hard.csv", "s/up/in.csv"])
def test_any_spelling_of_the_input(refused, verb, out):
    Path("soft.csv").symlink_to("in.csv")
    Path("hard.csv").hardlink_to("in.csv")
    Path("s/up").symlink_to("..")
    refused(f"{verb} in.csv --out {out}")


@pytest.mark.parametrize(
    ("recording", "command"),
    [
        ("s/report.md", "calibrate s/report.md --out s --model constant-velocity"),
        ("s/report.md", "calibrate in.csv --val s/report.md --out s --model constant-velocity"),
        ("s/a.png", "data plot s/a.png --out s/a.png"),
        ("s/a.png", "eval s/a.png --stress --out s/a.json"),
        ("s/a.csv", "data convert s --out nope/../s"),
        ("s/a.csv", "eval in.csv s --out s/a.csv"),
        ("s/a.csv", "predict s/a.csv#1 --out s/a.csv"),
        ("s/a_veh_1.csv", "predict s/a_ped_1.csv --out s/a_veh_1.csv"),
        ("s/tracks.csv", "simulate s/tracks.csv --venues site.yaml --out s --overwrite"),
        ("s/samples.csv", "calibrate s/samples.csv --out s"),
        ("s/samples.csv", "calibrate s --out new --report nope/../s"),
        ("s/latency.md", "demo s/latency.md --out s"),
    ],
)
def test_a_recording_with_an_outputs_name(refused, recording, command):
    table_of(Path(recording), CROWD)
    refused(command)


@pytest.mark.parametrize(
    ("verb", "written"), [("train --overwrite", "manifest.json"), ("calibrate", "report.md")]
)
def test_a_recording_in_a_split_folder(refused, verb, written):
    table_of(Path("s/train/a.csv"), CROWD)
    Path("s", written).symlink_to("train/a.csv")
    refused(f"{verb} s --out s --model constant-velocity")


@pytest.mark.parametrize("verb", ["predict", "eval"])
def test_the_venue_file(refused, verb):
    refused(f"{verb} in.csv --venues site.yaml --out nope/../site.yaml")


def test_the_venue_file_that_is_redrawn(refused):
    Path("site.png").hardlink_to("site.yaml")
    refused("venues in.csv --out site.yaml --redraw --picture site.png")


def test_each_file_of_a_bag(refused):
    bag = messages.write_bag(Path("run"), messages.drive(generated_crowd(2, 1.0).observations()))
    files = list(bag.iterdir())
    assert len(files) == 2
    for named in (bag, *files):
        for out in files:
            refused(f"predict {named} --out {out}")


def test_a_missing_folder_is_no_way_round_overwrite(refused):
    refused("venues in.csv --out nope/../site.yaml", "add --overwrite")


MODEL = "manifest.json model.onnx checkpoint.safetensors ranges.json"
# Each command, with the files in `s` whose names it chooses. `tests.outputs` finds any other.
UNNAMED = {
    "demo --out s": "demo.gif latency.md ids.csv",
    "drive --out s": "drive.md drive.json drive.png drive.gif",
    "simulate --venues site.yaml --overwrite --out s": "tracks.csv crowd.gif flow.csv flow.png",
    "eval in.csv --stress --out s/hall.json": "hall.png",
    "learn in.csv --overwrite --out s/hall": "hall.png",
    "venues in.csv --overwrite --out s/hall": "hall.png",
    "calibrate in.csv --out s": f"{MODEL} report.md samples.csv",
    "calibrate in.csv --out new --report s": "ranges.json report.md samples.csv",
    "train in.csv --overwrite --out s": f"{MODEL} settings.toml curves.png unfinished/curves.csv",
    "export led-single --overwrite --out s": MODEL,
    "data convert in.csv --out s": "in.csv",
}
# These write only what they are told to, or into a cache under hashes, or never over a file.
OTHERS = "report, predict, bench, build, doctor, data list, data download, data summary, data plot"
# tests/test_deployment.py has its own guard.
OTHERS += ", ros-packages"


def test_every_command_is_accounted_for():
    listed = [*UNNAMED, *OTHERS.split(", ")]
    assert all(any(one.startswith(" ".join(words)) for one in listed) for words in COMMANDS)


@pytest.mark.parametrize("command", UNNAMED)
def test_a_users_file_with_an_outputs_name_is_never_replaced(refused, command):
    if command.startswith(("train", "export")):
        pytest.importorskip("torch")
    Figure((1, 1)).savefig("theirs.png")
    table_of(Path("theirs.csv"), generated_crowd(2, 1.0))
    Path("s/unfinished").mkdir()
    for number, name in enumerate(UNNAMED[command].split()):
        path, theirs = Path("s", name), Path("theirs.png" if ".png" in name else "theirs.csv")
        if number % 2:
            Path("elsewhere").write_bytes(theirs.read_bytes())
            path.symlink_to(Path("elsewhere").resolve())
        else:
            path.write_bytes(theirs.read_bytes())
        refused(command, f"{path} would be replaced")
        path.unlink()


def test_another_verbs_picture_and_a_corrected_table_are_kept(cli, refused):
    Path("hall.png").write_bytes(picture(Figure((1, 1)), verb="venues"))
    refused("learn in.csv --out hall", "give --picture another name")
    for people in (2, 3):
        table_of(Path("in.csv"), generated_crowd(people, 1.0))
        assert cli("data", "convert", "in.csv", "--out", "s")[0] == 0
    Path("s/in.csv").write_text(Path("s/in.csv").read_text() + "9,9,9,9\n")
    refused("data convert in.csv --out s", "would be replaced")


def test_a_table_that_would_be_written_the_same_needs_no_list(cli, refused):
    for _ in range(2):
        assert cli("data", "convert", "in.csv", "--out", "s")[0] == 0
        Path("s", TABLES_FILE).unlink()
    Path("s/in.csv").write_text(Path("s/in.csv").read_text() + "9,9,9,9\n")
    refused("data convert in.csv --out s", "would be replaced")


def test_an_earlier_releases_picture_is_replaced_only_beside_its_memory(cli, refused):
    Figure((1, 1), dpi=120).savefig("hall.png")
    refused("learn in.csv --out hall", "would be replaced")
    assert cli("learn", "in.csv", "--out", "hall", "--picture", "other.png")[0] == 0
    assert cli("learn", "--draw", "hall")[0] == 0
    Figure((1, 1)).savefig("hall.png")
    refused("learn --draw hall", "would be replaced")


def test_outputs_whose_names_differ_only_in_case(refused):
    table_of(Path("s/IN.csv"), CROWD)
    refused("data convert in.csv s/IN.csv --out new", "would share")
    refused("venues in.csv --out A.png --picture a.png", "is the other file too")


def test_a_read_only_output(refused):
    Path("site.yaml").chmod(0o444)
    refused("predict in.csv --out site.yaml", "is read-only")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train missing.csv --out site.yaml/model", "site.yaml is a file"),
        ("train missing.csv --out s", "settings.toml is read-only"),
        ("calibrate missing.csv --out site.yaml/model", "site.yaml is a file"),
        ("calibrate missing.csv --out new --report site.yaml", "site.yaml is a file"),
        ("calibrate missing.csv --out s", "report.md is read-only"),
        ("eval missing.csv --out site.yaml/scores.json", "site.yaml is a file"),
        ("bench --model missing --out s", "is a folder"),
    ],
)
def test_outputs_are_checked_before_any_input_is_read(refused, command, cause):
    for name in ("settings.toml", "report.md"):
        Path("s", name).touch(0o444)
    refused(command, cause)


@pytest.mark.parametrize("verb", ["train", "calibrate"])
def test_a_read_only_folder_is_found_before_any_input_is_read(refused, monkeypatch, verb):
    # Root may write anywhere, so the folder's mode alone would not do.
    monkeypatch.setattr("os.access", lambda path, mode, **_: Path(path) != Path("s"))
    refused(f"{verb} missing.csv --out s/new/model", "s is read-only")


def test_results_beside_the_recordings_can_be_written_again(cli, tmp_path):
    table_of(tmp_path / "in.csv", generated_crowd(2, 6.0))
    for _ in range(2):
        assert cli("eval", tmp_path, "--out", tmp_path / "scores.json")[0] == 0
        assert cli("data", "convert", tmp_path, "--out", tmp_path / "tables")[0] == 0
