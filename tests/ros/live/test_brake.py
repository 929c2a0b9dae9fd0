"""A base that keeps its last speed for ever must come to rest when forecasts end."""

import signal
import time

import pytest
import yaml
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool

from edge_pred_ros.brake import SILENCE_S, BrakeNode
from tests.ros.base import Base
from tests.ros.harness import BEST_EFFORT, RELIABLE, SHARE
from tests.stand_ins.twist_mux import TwistMux


def behind_twist_mux(robot, kind):
    shipped = (SHARE / "config" / "twist_mux.yaml").read_text()
    parameters = yaml.safe_load(shipped.replace(" /edge_pred", " edge_pred"))
    parameters = parameters["twist_mux"]["ros__parameters"]
    parameters["topics"] |= {
        "navigation": {"topic": "cmd_vel", "timeout": 0.5, "priority": 10},
        "joystick": {"topic": "joy_vel", "timeout": 0.5, "priority": 100},
    }
    TwistMux(robot.node, kind, parameters, "base")
    return Base(robot, "base", kind, kind)


def all_is_well(robot):
    """Stands for the forecast node."""
    stop = robot.node.create_publisher(Bool, "edge_pred/stop", 1)
    robot.node.create_timer(0.05, lambda: stop.publish(Bool(data=False)))


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
@pytest.mark.parametrize("has_mux", [False, True])
def test_the_base_rests_when_the_tracker_or_the_node_dies(robot, has_mux, kind):
    base = behind_twist_mux(robot, kind) if has_mux else Base(robot, kind=kind, sent=kind)
    robot.start(program="brake")
    node = robot.start(model="constant-velocity")
    # twist_mux may open before the brake, which starts engaged, has heard from the node.
    robot.until(lambda: "Released" in robot.log, base.drive)
    base.keeps_going()
    base.is_tracking = False
    base.comes_to_rest()
    base.is_tracking = True
    base.reaches(1)
    node.send_signal(signal.SIGSTOP)
    try:
        base.reaches(0)
    finally:
        node.send_signal(signal.SIGCONT)
    base.keeps_going()
    node.kill()
    base.comes_to_rest()
    if has_mux:
        joystick = robot.node.create_publisher(kind, "joy_vel", 1)
        base.reaches(0.5, lambda: base.drive(0.5, joystick))
        base.reaches(0)


@pytest.mark.parametrize(
    ("sent", "taken", "qos", "ending"),
    [
        (Twist, TwistStamped, RELIABLE, signal.SIGHUP),
        (TwistStamped, Twist, BEST_EFFORT, signal.SIGTERM),
    ],
)
def test_the_brake_starts_on_converts_and_ends_with_zero(robot, sent, taken, qos, ending):
    base = Base(robot, kind=taken, sent=sent, qos=qos)
    brake = robot.start(program="brake")
    base.comes_to_rest()
    if taken is TwistStamped:
        assert base.commands[-1].header.stamp.sec == pytest.approx(time.time(), abs=30)
    all_is_well(robot)
    base.reaches(1)
    brake.send_signal(ending)
    assert brake.wait(30) == 0
    robot.until(lambda: base.speeds_m_s[-1] == 0)


def test_a_stop_that_was_sent_while_the_brake_was_dead_is_made_up_for(robot):
    base = Base(robot)
    all_is_well(robot)
    brake = robot.start(program="brake")
    base.reaches(1)
    brake.kill()
    brake.wait()
    base.drive(0.0)
    robot.start(program="brake")
    base.reaches(0, base.track)


@pytest.mark.parametrize("is_told", [True, False], ids=["a stop", "a silence"])
def test_braking_that_ends_before_the_timer_still_sends_a_zero(robot, monkeypatch, is_told):
    node, sent = BrakeNode(), []
    monkeypatch.setattr(node._base, "send", lambda command: sent.append(command.linear.x))
    try:
        node._hear_stop(Bool(data=False))
        node._pass_on(Twist(linear=Vector3(x=1.0)))
        if is_told:
            node._hear_stop(Bool(data=True))
        else:
            time.sleep(SILENCE_S + 0.01)
            node._pass_on(Twist())
        node._hear_stop(Bool(data=False))
        assert sent == [1, 0]
    finally:
        node.destroy_node()


def test_in_a_simulator_silence_is_measured_on_its_clock(robot):
    base, stop = Base(robot), robot.node.create_publisher(Bool, "edge_pred/stop", 1)
    clock = robot.node.create_publisher(Clock, "clock", 1)
    robot.start("-r", f"/clock:={clock.topic_name}", program="brake", use_sim_time="true")

    def at(time_s, is_told=False):
        clock.publish(Clock(clock=Time(seconds=time_s).to_msg()))
        if is_told:
            stop.publish(Bool(data=False))
        base.drive()

    base.reaches(1, lambda: at(0, is_told=True))
    base.commands.clear()
    robot.until(lambda: len(base.commands) > 20, lambda: at(0.3))
    assert all(base.speeds_m_s)
    base.reaches(0, lambda: at(0.6))


def test_a_base_that_bypasses_the_brake_is_named(robot):
    base = Base(robot, "cmd_vel")
    robot.start(program="brake")
    robot.until(lambda: "Nothing subscribes to" in robot.log, base.drive)
    assert robot.start("-r", "edge_pred/cmd_vel:=cmd_vel", program="brake").wait(30) == 1
    assert "through the brake alone" in robot.log
