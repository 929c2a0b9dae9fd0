import json
import math

import numpy as np
import pytest

from edge_pred import InputError
from edge_pred.offline.data.catalogue import DATA_SETS
from edge_pred.offline.data.read import read_recording, read_recordings
from edge_pred.offline.data.reading import Reading


def kitti_row(frame, kind="Pedestrian", box="-2.0 0.5 6.0 0.7 1.8 0.6"):
    return f"{frame} 4 {kind} 0 0 -1 -1 -1 -1 -1 {box} 0.3 1\n"


def read(tmp_path, text, **options):
    (tmp_path / "tracks.txt").write_text(text)
    return read_recording(tmp_path / "tracks.txt", Reading(**options))


@pytest.mark.parametrize("title", ["", "Tracker output\n\n", "# run 7\n"])
def test_kitti_has_camera_axes_at_15_hz_and_only_people(tmp_path, title):
    recording = read(tmp_path, title + kitti_row(3) + kitti_row(4, "Car") + kitti_row(6))
    assert recording.stamps_s.tolist() == [0.2, 0.4]
    assert recording.xy.tolist() == [[6, 2], [6, 2]]


def test_the_car_benchmarks_column_order_is_not_misread(tmp_path):
    with pytest.raises(InputError, match="size before its position"):
        read(tmp_path, kitti_row(0, box="1.8 0.6 0.7 -2.0 1.5 6.0"))


def test_a_cut_line_is_named(tmp_path):
    with pytest.raises(InputError, match="line 2: expected 18 values, found 3"):
        read(tmp_path, kitti_row(0) + "1 4 Pedes")


@pytest.mark.parametrize("separator", ["\t", " ", ",", ", ", ";", '"\t"'])
def test_eth_ucy_has_ten_frames_to_four_tenths_of_a_second(tmp_path, separator):
    recording = read(tmp_path, "20.0|3.0|1.5|2.5\n30|3|1.75|2.5\n".replace("|", separator))
    assert (recording.ids, recording.stamps_s.tolist()) == (["3"], [0.8, 1.2])
    assert recording.xy.tolist() == [[1.5, 2.5], [1.75, 2.5]]


def test_the_same_layout_at_another_rate_needs_fps(tmp_path):
    text = "0 1 0 0\n6 1 0.5 0\n"
    with pytest.raises(InputError, match=r"6 frames apart.*--fps"):
        read(tmp_path, text)
    assert read(tmp_path, text, fps=15).stamps_s.tolist() == [0, 0.4]


def test_four_columns_under_other_names_are_not_taken_for_eth_ucy(tmp_path):
    with pytest.raises(InputError, match="no known format"):
        read(tmp_path, "who when east north\n0 1 0 0\n10 1 0.5 0\n")


@pytest.fixture
def jrdb(tmp_path):
    """A person stands at (5, 2) while the robot drives and turns."""
    labels, clouds, odometry = {}, [], {}
    for frame in range(4):
        key, x_m, yaw = f"{frame:06}.pcd", 0.1 * frame, 1 + 0.05 * frame
        seen = (5 - x_m + 2j) * np.exp(-1j * yaw)
        labels[key] = [
            {"label_id": "pedestrian:14", "box": {"cx": seen.real, "cy": seen.imag, "cz": 0}},
            {"label_id": "bicycle:2", "box": {"cx": 0, "cy": 0}},
        ]
        cloud = {"name": "upper_velodyne", "url": f"a/b/{key}", "timestamp": 1.5e9 + 0.07 * frame}
        clouds.append({"pointclouds": [cloud, cloud | {"name": "lower_velodyne", "timestamp": 1}]})
        turn = {"x": 0, "y": 0, "z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
        odometry[key] = {"position": {"x": x_m, "y": 0, "z": 0}, "orientation": turn}
    files = {
        "labels/labels_3d/hall.json": {"labels": labels},
        "timestamps/hall/frames_pc.json": {"data": clouds},
        "odometry/hall.json": {"odometry": odometry},
    }
    for name, document in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(json.dumps(document))
    return tmp_path


def test_jrdb_labels_are_timed_and_aligned(jrdb):
    (recording,) = read_recordings([jrdb])
    assert recording.ids == ["pedestrian:14"]
    assert recording.stamps_s - 1.5e9 == pytest.approx([0, 0.07, 0.14, 0.21], abs=1e-6)
    assert recording.sightings.points == pytest.approx([5 + 2j] * 4)


@pytest.mark.parametrize("split", ["odometry/train", "odometry_train"])
@pytest.mark.parametrize("given", ["", "train_dataset", "train_dataset/labels/labels_3d/hall.json"])
def test_jrdb_odometry_is_found_beside_the_official_download(jrdb, split, given):
    keypoints = jrdb / "processed" / "labels" / "labels_3d_keypoints" / "hall.json"
    for folder in (jrdb / "train_dataset", (jrdb / "processed" / split).parent, keypoints.parent):
        folder.mkdir(parents=True, exist_ok=True)
    keypoints.write_text("{}")
    for name in ("labels", "timestamps"):
        (jrdb / name).rename(jrdb / "train_dataset" / name)
    (jrdb / "odometry").rename(jrdb / "processed" / split)
    assert read_recording(jrdb / given).sightings.points == pytest.approx([5 + 2j] * 4)


def test_jrdb_odometry_is_never_assumed(jrdb):
    (jrdb / "odometry").rename(jrdb / "elsewhere")
    with pytest.raises(InputError, match=r"Human Scene Transformer.*--odometry"):
        read_recordings([jrdb])
    assert len(read_recordings([jrdb], Reading(odometry=jrdb))[0]) == 4


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("odometry/hall.json", "000002", "000009", r"no finite entry .* 000002\.pcd"),
        ("labels/labels_3d/hall.json", '"cx"', '"x"', "no entry 'cx'"),
        ("timestamps/hall/frames_pc.json", "]}]}", "", "does not hold JRDB timestamps"),
    ],
)
def test_damaged_jrdb_files_are_named(jrdb, name, old, new, cause):
    (jrdb / name).write_text((jrdb / name).read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_recordings([jrdb])


def test_trajnets_drone_pieces_are_joined_where_they_carry_on(tmp_path):
    def piece(number, first_step, y_m):
        return [
            f"{12 * step} {number} {0.5 * step} {y_m}"
            for step in range(first_step, first_step + 20)
        ]

    rows = (
        piece(7, 0, 0)
        + piece(3, 20, 0.3)
        + piece(5, 20, 0.1)
        + piece(9, 40, 0.1)
        + piece(1, 61, 0.1)
    )
    recording = read(tmp_path, "\n".join(rows))
    assert dict(zip(recording.ids, np.bincount(recording.tracks), strict=True)) == {
        "1": 20,
        "3": 20,
        "7": 60,
    }
    assert recording.interval_s == pytest.approx(0.4)


def test_a_drone_piece_with_a_missing_end_is_left_apart(tmp_path):
    rows = [f"{12 * step} {step // 20} {step / 2} 0" for step in range(80)]
    rows[39] = "468 1 nan 0"
    assert read(tmp_path, "\n".join(rows)).ids == ["0", "2"]


def test_raw_drone_boxes_become_metres_for_pedestrians_in_view(tmp_path):
    video = tmp_path / "gates" / "video2"
    video.mkdir(parents=True)
    rows = [
        '4 10 20 30 60 30 0 0 1 "Pedestrian"',
        '4 10 20 30 60 31 1 0 1 "Pedestrian"',
        '5 0 0 9 9 30 0 0 1 "Biker"',
    ]
    (video / "annotations.txt").write_text("\n".join(rows))
    with pytest.raises(InputError, match="is in pixels"):
        read_recordings([tmp_path])
    (tmp_path / "estimated_scales.yaml").write_text("gates:\n  video2:\n    scale: 0.05\n")
    (recording,) = read_recordings([tmp_path])
    assert (recording.stamps_s.tolist(), recording.xy.tolist()) == ([1], [[1, 2]])
    assert recording.short_name == "gates_video2"


def test_jrdb_traj_rows_are_at_15_hz(tmp_path):
    recording = read(tmp_path, "".join(f"{frame},2,1.5,-3,1,1,1,0,9,9,9,9\n" for frame in (0, 6)))
    assert (recording.stamps_s.tolist(), recording.xy[0].tolist()) == ([0, 0.4], [1.5, -3])


PETRACK = "# framerate: 16 fps\n# id frame x/cm y/cm z/cm\n" + "".join(
    f"1 {frame} {8 * frame} -50 170\n" for frame in range(16, 33)
)


def test_petrack_takes_its_unit_and_rate_from_the_file(tmp_path):
    recording = read(tmp_path, PETRACK, fps=25)
    assert (recording.stamps_s[-1], recording.xy[-1].tolist()) == (2, [2.56, -0.5])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("/cm", "/m", "not centimetres"), ("# framerate: 16 fps", "", "--fps")],
)
def test_petrack_with_a_wrong_or_missing_header_is_refused(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, PETRACK.replace(old, new))


def test_sit_without_its_robot_stays_in_the_world_frame(tmp_path):
    recording = read(tmp_path, "5 Pedestrian 2 4 1 0\n")
    assert recording.robot_poses is None and recording.xy.tolist() == [[4, 1]]


def test_a_file_with_other_classes_only_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no pedestrians"):
        read(tmp_path, kitti_row(0, "Car"))


def test_citr_is_seen_from_the_cart_and_aligns_back(tmp_path):
    (tmp_path / "a_ped_f.csv").write_text("id,frame,label,x_est,y_est\n1,30,ped,10,7\n")
    (tmp_path / "a_veh_f.csv").write_text(
        f"id,frame,label,x_est,y_est,psi_est\n1,30,veh,10,5,{np.pi / 2}\n"
    )
    (recording,) = read_recordings([tmp_path])
    assert recording.xy[0] == pytest.approx([2, 0])
    assert recording.sightings.points == pytest.approx([10 + 7j])
    assert recording.stamps_s == pytest.approx([30 / 29.97])


def test_sit_keeps_people_and_takes_the_husky_as_the_robot(tmp_path):
    rows = [
        "5 husky 0 1 1 0",
        "5 Pedestrian 2 4 1 0",
        "5 Pedestrain_sitting 3 1 3 0",
        "5 Car 4 9 9 0",
    ]
    recording = read(tmp_path, "\n".join(rows))
    assert (recording.ids, recording.stamps_s[0]) == (["2", "3"], 0.5)
    assert recording.xy.tolist() == [[3, 0], [0, 2]]


def test_thor_magni_runs_are_told_apart_and_can_be_named(tmp_path):
    helmets = ["Helmet_1", "Helmet_2", "DARKO_Robot", "Helmet_2"]
    rows = [
        f"{0.4 * step},{step},{y},{who},{y}" for y, who in enumerate(helmets) for step in (0, 1)
    ]
    path = tmp_path / "Scenario.csv"
    path.write_text("\n".join(["Time,x,y,ag_id,tracklet_id", *rows]))
    assert [run.ids for run in read_recordings([path])] == [["Helmet_1", "Helmet_2"], ["Helmet_2"]]
    with pytest.raises(InputError, match=r"2 runs.*Scenario\.csv#1"):
        read_recording(path)
    assert read_recording(tmp_path / "Scenario.csv#2").xy.tolist() == [[0, 3], [1, 3]]


def test_trajnetpp_takes_its_rate_from_the_scenes_and_skips_forecasts(tmp_path):
    lines = [{"scene": {"id": 0, "fps": 2.5}}]
    lines += [{"track": {"f": frame, "p": 8, "x": 1, "y": 2}} for frame in (10, 20)]
    lines += [{"track": {"f": 30, "p": 8, "x": 5, "y": 5, "prediction_number": 0}}]
    text = "\n".join(map(json.dumps, lines))
    assert read(tmp_path, text).stamps_s.tolist() == [0.4, 0.8]
    with pytest.raises(InputError, match="line 4"):
        read(tmp_path, text[:-9])


def test_atc_is_known_by_its_dates_and_put_on_whole_seconds(tmp_path):
    def rows(start_s):
        return "".join(
            f"{start_s + step + phase_s},{who},{step + phase_s},{who},1.0,0.0\n"
            for step in range(4)
            for who, phase_s in ((7, 0.25), (8, 0.5))
        )

    found = read(tmp_path, rows(1_360_000_000))
    assert (found.stamps_s - 1_360_000_000).tolist() == [1, 1, 2, 2, 3, 3]
    np.testing.assert_allclose(found.xy, [[x, y] for x in (1, 2, 3) for y in (7, 8)], atol=1e-6)
    with pytest.raises(InputError, match="needs a header"):
        read(tmp_path, rows(100))


def test_every_real_track_file_reads(real_data):
    folders = [real_data / name for name in DATA_SETS]
    split = [real_data / "jrdb-tracks", real_data / "sdd-trajnet", real_data / "navwareset"]
    folders = [
        *(set(folders) - set(split)),
        *(part for top in split for part in top.iterdir() if part.suffix != ".json"),
    ]
    recordings = read_recordings(folders)
    assert len(recordings) == 26 + 8 + 1 + 22 + 3 + 7 + 47 + 4 + 2 + 1 + 20 + 4
    assert all(np.quantile(one.speeds_m_s(), 0.99) > 0.2 for one in recordings if len(one.ids) > 20)


def test_the_real_corridor_in_centimetres_is_refused_as_metres(real_data, tmp_path):
    text = (real_data / "juelich" / "bi_corr_400_b_03.txt").read_text()
    with pytest.raises(InputError, match="not centimetres"):
        read(tmp_path, text.replace("/cm", "/m"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,frame,label,x_est,y_est\n1,0,ped,0,0\n1,1,ped.,0,0\n", "line 3: label must be"),
        ('{"scene": {"fps": NaN}}\n{"track": {"f": 0, "p": 1, "x": 0, "y": 0}}', "--fps"),
    ],
)
def test_an_unknown_label_or_rate_is_not_passed_over(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_an_id_that_became_a_float_is_the_same_id_in_every_format(tmp_path):
    assert read(tmp_path, kitti_row(0) + kitti_row(1).replace(" 4 ", " 4.0 ")).ids == ["4"]


@pytest.mark.parametrize(
    ("text", "assumed"),
    [
        ("id,frame,label,x_est,y_est\n1,0,ped,0,0\n", "CITR at 29.97 Hz"),
        (kitti_row(0), "KITTI text at 15 Hz"),
        ("0 1 0 0\n10 1 0.5 0\n", "ETH/UCY at 25 Hz"),
        ("0 1 0 0\n12 1 0.5 0\n", "Stanford Drone at 30 Hz"),
        ("5 Pedestrian 2 4 1 0\n", "SiT at 10 Hz"),
        ("0,2,1.5,-3,1,1,1,0,9,9,9,9\n", "JRDB-Traj at 15 Hz"),
    ],
)
def test_a_rate_that_the_file_does_not_state_is_printed_once(tmp_path, caplog, text, assumed):
    read(tmp_path, text, fps=23.98)
    assert not caplog.text
    (tmp_path / "more.txt").write_text(text)
    read_recordings([tmp_path])
    (message,) = caplog.messages
    assert assumed in message and "--fps" in message


SPLINES = "2 - the number of splines\n2 - Num of control points\n"
SPLINES += "279.0 -123.0 0 87.3 - (2D point, m_id)\n218.0 -123.0 25 90.0 - (2D point, m_id)\n"
VIEWS = [{"personID": 1, "positionID": 4, "views": [{"viewNum": 0, "xmax": 9, "xmin": 1}]}]
OTHER_FORMATS = {
    "wildtrack.json": json.dumps(VIEWS),
    "indented.json": json.dumps(VIEWS, indent=1),
    "nobody.json": "[]",
    "object.json": json.dumps({"tracks": [{"time": 0, "id": 1, "x": 0, "y": 0}]}, indent=1),
    "arrays.json": "[[0, 1, 0.5, 0.5], [1, 1, 0.6, 0.5]]",
    "zara.vsp": SPLINES,
    "lines.jsonl": '{"time": 0, "id": 1, "x": 0, "y": 0}\n' * 2,
    "lines.ndjson": '{"track": 3, "t": 0, "x": 0, "y": 0}\n' * 2,
    "lines.json": '{"frame": 0, "people": []}\n' * 2,
    "mot.txt": "1,1,794.2,47.5,71.2,174.8,1,-1,-1,-1\n",
    "caviar.xml": '<?xml version="1.0"?>\n<dataset>\n<frame number="0">\n<box xc="1" yc="2"/>\n',
    "book.xlsx": "PK\x03\x04\x14\0\0\0",
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_another_format_is_called_that_and_the_known_ones_are_listed(tmp_path, name):
    (tmp_path / name).write_text(OTHER_FORMATS[name])
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(InputError, match=r"no known format.*TrajNet\+\+, SiT and NavWareSet"):
            read_recordings([path])
