import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from edge_pred import OccupancyMap
from edge_pred.core.transforms import Pose, as_xy
from edge_pred.offline.plots.occupancy import draw_map
from tests import sites
from tests.maps import drawn, saved
from tests.scenes import table_of

SITE = (
    "venues:\n- {type: entrance, x: -4, y: 0, radius: 1}\n- {type: exit, x: 4, y: 0, radius: 1}\n"
)
BLOCK = drawn([-2j, 2j], thickness_m=1)


@pytest.fixture
def tracks(tmp_path):
    return table_of(tmp_path / "tracks.csv", sites.recording_of(sites.corridor, people=6))


def wall_pixels(path):
    pixels = np.asarray(Image.open(path).convert("RGB")).astype(int)
    return (np.abs(pixels - 0x4D) < 24).all(axis=2).sum()


def test_simulate_walks_round_the_map_and_draws_it(cli, tmp_path):
    (site := tmp_path / "site.yaml").write_text(SITE)
    arguments = ("--venues", site, "--rate", 2, "--duration", 2, "--out", tmp_path / "run")
    status, said = cli("simulate", *arguments, "--map", saved(tmp_path, BLOCK))
    assert (status, "0 steps cross a wall" in said) == (0, True)
    assert pd.read_csv(tmp_path / "run/tracks.csv").query("0 < x < 1").y.abs().min() > 2
    assert wall_pixels(tmp_path / "run/crowd.gif") > 5000
    far = saved(tmp_path, pixels=np.zeros((2, 2), np.uint8), origin=[500, 0, 0])
    status, said = cli("simulate", *arguments, "--overwrite", "--map", far)
    assert (status, "far from every venue" in said) == (1, True)


def test_venues_draws_the_map_and_never_replaces_its_image(cli, tracks, tmp_path):
    path = saved(tmp_path, BLOCK, image="site.png")
    image, arguments = (tmp_path / "site.png").read_bytes(), ("venues", tracks, "--map", path)
    status, said = cli(*arguments, "--out", tmp_path / "site")
    assert (status, "is an input" in said) == (1, True)
    assert (tmp_path / "site.png").read_bytes() == image and not (tmp_path / "site").exists()
    assert cli(*arguments, "--out", tmp_path / "found")[0] == 0
    assert wall_pixels(tmp_path / "found.png") > 1500


def test_demo_draws_the_map_under_a_recording(cli, tracks, tmp_path):
    arguments = ("--map", saved(tmp_path, BLOCK), "--out", tmp_path, "--model", "constant-velocity")
    assert cli("demo", tracks, *arguments, "--seconds", 1, "--start", 8)[0] == 0
    assert wall_pixels(tmp_path / "demo.gif") > 2000
    assert "needs a recording" in cli("demo", *arguments)[1]


def test_a_thin_wall_of_a_large_turned_map_is_drawn_in_its_place():
    occupied = np.zeros((3000, 4000), bool)
    occupied[1001, 500:3500] = True
    walls = OccupancyMap("map", 0.05, Pose(20, -30, 0.5), occupied)
    canvas = FigureCanvasAgg(Figure())
    axes = canvas.figure.subplots()
    axes.set(xlim=(-20, 200), ylim=(-20, 150))
    draw_map(axes, walls)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, 0]
    for row, is_drawn in ((1001, True), (1200, False)):
        points = walls.frame_from_cells(np.arange(600, 3400, 100) + 1j * row)
        for x, y in axes.transData.transform(as_xy(points)).astype(int):
            assert (pixels[y - 2 : y + 3, x].min() < 220) == is_drawn
    assert axes.get_xlim() == (-20, 200)


@pytest.mark.parametrize("verb", ["predict --model constant-velocity", "learn"])
def test_a_negated_map_is_reported(cli, caplog, tmp_path, verb):
    rows = [f"{tick / 10},1,{tick / 8 - 7},-5\n" for tick in range(120)]
    (tracks := tmp_path / "tracks.csv").write_text("t,id,x,y\n" + "".join(rows))
    negated = saved(tmp_path, drawn([0, 1j], resolution_m=0.5), negate=1)
    status, said = cli(*verb.split(), tracks, "--map", negated, "--out", tmp_path / "out")
    assert status == 0 and "Most people stand on the map's walls" in said + caplog.text
