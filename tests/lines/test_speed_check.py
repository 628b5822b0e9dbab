import re

import numpy as np
import pytest

from mfcgpe_dist.lines.speed_check import check_speed, impossible_orders
from mfcgpe_dist.recordings.simulation import FAULTS, Rig, simulate
from mfcgpe_dist.views.kinematics import fault_orders

ORDERS = np.array(list(Rig().orders.values()))


def check(signal, rpm, orders=ORDERS):
    return check_speed([signal], 12_000, np.array([rpm, *orders]))


def speeds_in(doubt):
    return [int(number) for number in re.findall(r"(?:at|is) (\d+)\b(?!\.\d| Hz)", doubt)]


def without_shaft_lines(signal):
    spectrum = np.fft.rfft(signal)
    spectrum[:1_000] = np.fft.rfft(0.08 * np.random.default_rng(1).normal(size=len(signal)))[:1_000]
    return np.fft.irfft(spectrum)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("stated", [1_650, 1_730, 1_850])
def test_a_nameplate_speed_is_refined_and_not_doubted(fault, stated):
    found = check(simulate(fault, rpm=1_730), stated)
    assert found.doubt is None
    assert found.rpm == pytest.approx(1_730, abs=3)


def test_without_shaft_lines_the_stated_speed_stands_even_beside_a_mains_hum():
    time = np.arange(24_000) / 12_000
    hum = sum(0.1 * np.sin(2 * np.pi * 50 * k * time) for k in (1, 2, 3))
    found = check(without_shaft_lines(simulate("normal", rpm=2_900)) + hum, 2_900)
    assert (found.rpm, found.doubt, found.shaft_seen) == (2_900, None, False)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("factor", [1.5, 2 / 3, 0.5, 1.2, 1 / 60])
def test_a_wrong_speed_is_doubted_and_the_right_one_named(fault, factor):
    doubt = check(simulate(fault, rpm=1_730), 1_730 * factor).doubt
    assert any(abs(speed - 1_730) <= 5 for speed in speeds_in(doubt)), doubt


@pytest.mark.parametrize(("fault", "factor"), [("inner", 1.51), ("outer", 1.2), ("inner", 0.8)])
def test_a_fault_gives_a_wrong_speed_away_where_the_shaft_is_silent(fault, factor):
    signal = without_shaft_lines(simulate(fault, rpm=1_730, severity=2))
    assert check(signal, 1_730).doubt is None
    doubt = check(signal, 1_730 * factor).doubt
    assert any(abs(speed - 1_730) <= 10 for speed in speeds_in(doubt)), doubt


def test_every_other_harmonic_of_a_race_does_not_pass_for_a_ball():
    signal = without_shaft_lines(simulate("outer", rpm=1_730, severity=2))
    assert "speed" in check(signal, 1_730 * 2 * 3.585 / 4.714).doubt


def test_few_turns_are_doubted_and_fewer_are_hopeless():
    found = [check(simulate("outer", seconds=turns / 30), 1_800) for turns in (2, 5, 9)]
    assert [each.hopeless for each in found] == [True, False, False]
    assert "holds 2 " in found[0].doubt and "holds 5 " in found[1].doubt and not found[2].doubt


def test_swapped_races_and_orders_in_hz_need_no_signal():
    assert "swapped" in impossible_orders(np.array([1_800, *ORDERS[[1, 0, 2, 3]]]))
    for rpm in (300, 1_800):
        in_hz = ORDERS * rpm / 60
        assert "5.415" in impossible_orders(np.array([rpm, *in_hz[:2], np.nan, np.nan]))
        assert "not Hz" in impossible_orders(np.array([rpm, *in_hz]))


def test_every_real_geometry_is_possible():
    tables = [(12, 8.25, 3.75, 0.83), (13.04, 10.24, 4.73, 1.12)]  # of a pump and a planet bearing
    for balls in range(5, 90):
        for fill, angle in ((1.0, 0), (np.pi * 0.95, 0), (2.0, 40), (2.0, 90)):
            tables.append(fault_orders(balls, min(fill / balls, 0.5), 1, angle).values())
    assert [t for t in tables if impossible_orders(np.array([1_000, *t]))] == []
