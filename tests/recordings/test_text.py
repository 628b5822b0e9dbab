import datetime
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

FS = 25_600
NOON = datetime.datetime(2024, 3, 1, 12)


def rows(signal, pattern, start=NOON, comma=False):
    text = "".join(
        pattern.format(
            x=x,
            y=-x / 2,
            i=i,
            byte=i % 256,
            t=i / FS,
            ms=1e3 * i / FS,
            us=round(1e6 * i / FS),
            epoch=1.7e9 + i / FS,
            at=start + datetime.timedelta(seconds=i / FS),
        )
        + "\n"
        for i, x in enumerate(signal.tolist())
    )
    return text.replace(".", ",") if comma else text


# What stands above the rows, a row, what stands below, and the options that are needed.
LAYOUTS = {
    "no header": ("", "{x}", "", {"fs": FS}),
    "title and footer": ("Pump 3, week 12\n\naccel\n", "{x}", "\nEnd of record 7\n", {"fs": FS}),
    "totals": ("t,a\n", "{t:.6f},{x}", ",\nMean,0.003\nMax,1.2\n", {}),
    "bare total": ("a\n", "{x}", "Mean\n0.003\n", {"fs": FS}),
    "settings": (
        "Gain,10\nPoints,1280\nTime,DE,FE\ns,g,g\n",
        "{t:.6f},{x},{y}",
        "",
        {"channel": "de"},
    ),
    "settings below names": (
        "Name,DE,FE\nSensitivity,10.2,9.9\nUnit,g,g\n",
        "{t:.6f},{x},{y}",
        "",
        {"channel": "DE"},
    ),
    "numbers in the title": ("Points\n1280\nGain\n10\naccel\n", "{x}", "", {"fs": FS}),
    "path in the title": ("Path,C:\\runs\\7\ntime,a\n", "{t:.6f},{x}", "", {}),
    "path above one column": ("Path;C:\\runs\\7\n", "{x}", "", {"fs": FS}),
    "rate in the title": ("Sample rate: 25.6 kHz\nFrequency limit: 10000 Hz\n", "{x}", "", {}),
    "rate with thousands": ("Abtastrate;25.600 Hz\n", "{x}", "", {}),
    "rate for each column": (
        "Sampling rate (Hz),25600,25600\nA,B\n",
        "{x},{y}",
        "",
        {"channel": "A"},
    ),
    "step in the title": ("# dt = 3.90625e-05\n", "{x}", "", {}),
    "rounded step in the title": ("dt,0.000039\n", "{x}", "", {"fs": FS}),
    "full scale in the title": ("FS: 500 g\n", "{x}", "", {"fs": FS}),
    "quotes": ('"time","a"\n', '"{t:.6f}","{x}"', "", {}),
    "trailing separators": ("a;b;\n", "{x};{y};", ";;\n;;\n", {"fs": FS, "channel": "a"}),
    "leading separators": (",a\n", ",{x}", "Mean,0.003\n", {"fs": FS}),
    "spaces after commas": ("time, a\n", "{t:.6f}, {x:+}", "", {}),
    "aligned": ("  Time (ms)   Accel X (g)\n  ------  ------\n", "{ms:11.4f} {x:13.5f}", "", {}),
    "aligned with tabs": ("t\t\ta\n", "{t:.6f}\t \t{x}", "", {}),
    "bars": ("| t | a |\n|---|---|\n", "| {t:.6f} | {x} |", "", {}),
    "comment header": ("# time,a,b\n", "{t:.6e} {x:.6e} {y:.6e}", "", {"channel": "a"}),
    "empty rows": ("a\n\n", "{x}\n", "", {"fs": FS}),
    "index": ("No.,a\n", "{i},{x}", "", {"fs": FS}),
    "index and time": ("", "{i}\t{t:.7f}\t{x}", "", {}),
    "time last": ("a,time\n", "{x},{t:.7f}", "", {}),
    "milliseconds": ("time_ms,a\n", "{ms:.3f},{x}", "", {}),
    "microseconds": ("micros,a\n", "{us},{x}", "", {}),
    "unstated milliseconds": ("time,a\n", "{ms:.3f},{x}", "", {"fs": FS}),
    "seconds since 1970": ("timestamp,a\n", "{epoch:.6f},{x}", "", {}),
    "coarse time": ("time,a\n", "{t:.3f},{x}", "", {}),
    "time to four digits": ("time,a\n", "{t:.3g},{x}", "", {"fs": FS}),
    "ISO timestamps": ("when,a\n", "{at:%Y-%m-%dT%H:%M:%S.%f}Z,{x}", "", {}),
    "local timestamps": ("", "{at:%d/%m/%Y %I:%M:%S.%f %p},{x}", "", {}),
    "date and time apart": ("date time a\n", "{at:%Y-%m-%d %H:%M:%S.%f} {x}", "", {}),
    "timestamps to the second": ("time,a\n", "{at:%H:%M:%S},{x}", "", {"fs": FS}),
    "Chinese": ("时间（毫秒）,加速度\n", "{ms:.4f},{x}", "", {}),
    "Russian": ("Время, мс;Ускорение\n", "{ms:.4f};{x}", "", {}),
    "Finnish": ("Aika;Kiihtyvyys\n", "{t:.6f};{x}", "", {}),
    "words beside": ("machine,a,state\n", "Pump 3,{x},ok", "", {"fs": FS}),
    "conditions beside": ("a,rpm,Temp (°C)\n", "{x},1797,{y}", "", {"fs": FS}),
    "oscilloscope": ("x-axis,1,2\nsecond,Volt,Volt\n", "{t:+.6E},{y},{x}", "", {"channel": "2"}),
    "durations": ("Time,a\n", "{t:.8g} sec,{x}", "", {}),
    "byte counter": ("seq,a\n", "{byte},{x}", "", {"fs": FS}),
    "a code beside": ("sensor,t,a\n", "7,{t:.6f},{x}", "", {}),
    "a clock for each": ("t1,a,t2,b\n", "{ms},{y},{t},{x}", "", {"channel": "b"}),
    "two rows of names": ("DE,FE\ndrive end,fan end\n", "{x},{y}", "", {"fs": FS, "channel": "de"}),
    "last row cut": ("time,a\n", "{t:.6f},{x}", "0.05", {}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_clean_signal(layout, signal, save, read):
    above, row, below, options = LAYOUTS[layout]
    recording = read(save(above + rows(signal, row) + below), **options)
    np.testing.assert_array_equal(recording.signal, signal)
    assert recording.fs == FS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{x}"),
        ("Beschleunigung, g\n", "{x}"),
        ("t;a\n", "{t:.6f};{x}"),
        ("", "{t:.6f}  {x}"),
        ("t,a\n", '"{t:.6f}","{x}"'),
        ("", "{at:%H:%M:%S.%f}\t{x:.5E}"),
    ],
)
def test_decimal_commas(header, row, signal, save, read):
    path = save(header + rows(signal, row, comma=True))
    np.testing.assert_array_equal(read(path, fs=FS).signal, signal)


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_thousands_separators(marks, signal, save, read):
    values = (signal * 1e4).round(1)
    text = rows(values, "{i};{x:,.1f}").translate(str.maketrans(",.", marks))
    np.testing.assert_array_equal(read(save(text), fs=FS).signal, values)


@pytest.mark.parametrize("header", ["", "n,counts\n"])
def test_two_columns_of_counts_are_not_decimals(header, signal, save, read):
    counts = (signal * 400 + 2048).astype(int)
    path = save(header + rows(counts, "{i},{x}"))
    np.testing.assert_array_equal(read(path, fs=FS).signal, counts)
    path = save(header + rows(counts - 2_048, "{x},{i}").replace("-", "−"))
    np.testing.assert_array_equal(read(path, fs=FS).signal, counts - 2_048)


def test_decimal_commas_after_a_megabyte_of_zeros(signal, save, read):
    path = save("0\n" * 600_000 + rows(signal, "{x}", comma=True) + "0\n" * 600_000)
    np.testing.assert_array_equal(read(path, fs=FS).signal[600_000:-600_000], signal)


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("index", [True, False])
def test_a_data_frame_without_names(columns, index, signal, save, read):
    text = pd.DataFrame(np.column_stack([-signal] * (columns - 1) + [signal])).to_csv(index=index)
    path = save(text)
    got = read(path, fs=FS, channel=str(columns - 1)).signal
    np.testing.assert_array_equal(got, signal)


@pytest.mark.parametrize("between", [",", ", ", ";", "\t", " "])
@pytest.mark.parametrize("length", [40, 200_000])
def test_a_signal_in_one_row(between, length, signal, save, read):
    values = np.resize(signal, length)
    path = save("Sample rate: 25600\n" + between.join(["accel", *map(str, values.tolist())]))
    recording = read(path)
    np.testing.assert_array_equal(recording.signal, values)
    assert (recording.fs, recording.channel) == (FS, "accel")


def test_time_and_signals_in_rows(signal, save, read):
    table = io.StringIO()
    np.savetxt(table, [np.arange(len(signal)) / FS, -signal, signal], "%.6f", ";")
    recording = read(save(table.getvalue().replace(".", ",")), channel="3")
    np.testing.assert_array_equal(recording.signal, signal)
    assert recording.fs == FS


@pytest.mark.parametrize(
    ("header", "row", "first"),
    [("t,a,fs\n", "{t:.6f},{x}", "{},25600"), ("", ",,{t:.6f},{x}", "Length,1280{}")],
)
def test_a_note_beside_the_first_row(header, row, first, signal, save, read):
    one, others = rows(signal, row).split("\n", 1)
    text = header + first.format(one.removeprefix(",")) + "\n" + others
    np.testing.assert_array_equal(read(save(text)).signal, signal)


def test_timestamps_may_pass_midnight(signal, save, read):
    late = datetime.datetime(2024, 3, 1, 23, 59, 59, 980_000)
    assert read(save(rows(signal, "{at:%Y-%m-%d %H:%M:%S.%f},{x}", late))).fs == FS


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("t,a [m/s^2]", "m/s²"),
        ("t,acc_g", "g"),
        ("t,v\ns,mm/s", "mm/s"),
        ("t,V", None),
        ("Unit: g\nt,a", "g"),
        ("t,a (left)", None),
        ("t,accel_min", None),
        ("t (s),a (ft/s²)", "ft/s²"),
    ],
)
def test_stated_units(header, unit, signal, save, read):
    assert read(save(f"{header}\n" + rows(signal, "{t:.6f},{x}"))).unit == unit


def test_a_legacy_encoding_is_named_not_guessed(signal, save, read, refusal):
    path = save(("水平,垂直\n" + rows(signal, "{y},{x}")).encode("gbk"))
    assert "--encoding" in refusal(path, fs=FS, channel="垂直")
    np.testing.assert_array_equal(read(path, fs=FS, channel="垂直", encoding="gbk").signal, signal)
    assert "cannot be decoded" in refusal(path, fs=FS, encoding="no-such")


@pytest.mark.parametrize("line", [2, 3, 700])
@pytest.mark.parametrize(
    "cell", ["NaN", '""', "#DIV/0!", "-inf", "9.9E37", "-9999", "about 0.12345"]
)
@pytest.mark.parametrize("row", ["{x}", "{t:.6f},{x}"])
def test_a_bad_value_is_refused_with_its_line(line, cell, row, signal, save, refusal):
    lines = (row.format(t=0, x="a").replace("0.000000", "t") + "\n" + rows(signal, row)).split("\n")
    lines[line - 1] = row.format(t=(line - 2) / FS, x=cell)
    assert f"value at line {line} " in refusal(save("\n".join(lines)), fs=FS)


def test_line_numbers_count_empty_rows_in_every_block(signal, save, refusal):
    text = "a\n" + rows(signal, "{x}\n") * 300 + "oops\n" + rows(signal, "{x}")
    assert f"line {2 + 600 * len(signal)} ('oops')" in refusal(save(text), fs=FS)


@pytest.mark.parametrize(
    ("row", "lost"),
    [
        ("{t:.6f},{x}", 1),
        ("{t:.6f},{x}", 300),
        ("{i},{x}", 1),
        ("{t:.3f},{x}", 100),
        ("{at},{x}", 2),
    ],
)
def test_lost_samples_are_refused(row, lost, signal, save, refusal):
    lines = rows(signal, row).splitlines(True)
    del lines[600 : 600 + lost]
    assert "gap in 'column 1' at line 601 " in refusal(save("".join(lines)), fs=FS)


def test_samples_lost_here_and_there_are_refused(signal, save, refusal):
    lines = np.array(rows(signal, "{t:.6f},{x}").splitlines(True))
    assert "gap" in refusal(
        save("".join(lines[np.random.default_rng(0).random(len(lines)) > 0.04]))
    )


REFUSED = {
    "no rate": (lambda s: rows(s, "{x}"), {}, "--fs"),
    "time with no unit": (lambda s: "time,a\n" + rows(s, "{ms:.3f},{x}"), {}, "no stated unit"),
    "rounded step": (lambda s: "dt=0.000033\n" + rows(s, "{x}"), {}, "only roughly"),
    "conflict": (lambda s: rows(s, "{t:.6f},{x}"), {"fs": 25_000}, "conflicts"),
    "two rates": (lambda s: "fs=12000\nt (s),a\n" + rows(s, "{t:.6f},{x}"), {}, "two sampling"),
    "two signals": (lambda s: "H,V\n" + rows(s, "{x},{y}"), {"fs": FS}, "1 'H', 2 'V'"),
    "a dead one of two": (lambda s: rows(s, "0,{x}"), {"fs": FS}, "several signals"),
    "a spoiled one of two": (lambda s: rows(s, "{x} g,{y}"), {"fs": FS}, "several signals"),
    "part of two names": (lambda s: "x1,x2\n" + rows(s, "{x},{y}"), {"channel": "x"}, "several"),
    "another name": (lambda s: "FE\n" + rows(s, "{x}"), {"channel": "DE"}, "no channel 'DE'"),
    "the time as channel": (lambda s: rows(s, "{t},{x}"), {"channel": "1"}, "time or counter"),
    "only time": (lambda s: rows(s, "{t}"), {"fs": FS}, "only rise"),
    "spectrum": (lambda s: "Frequency (Hz),A\n" + rows(s, "{i},{x}"), {"fs": FS}, "spectrum"),
    "two runs": (lambda s: rows(s, "{t:.6f},{x}") * 2, {}, "jump back"),
    "changing rate": (
        lambda s: "".join(f"{(i + 0.3 * max(i - 640, 0)) / FS},{x}\n" for i, x in enumerate(s)),
        {},
        "unevenly",
    ),
    "bare rate above": (lambda s: "25600\n" + rows(s, "{x}"), {"fs": FS}, "25600 at line 1"),
    "commas for both": (
        lambda s: rows(s, "{x:.5f},{y:.5f}", comma=True),
        {"fs": FS, "channel": "2"},
        "ambiguous",
    ),
    "tenths or columns": (
        lambda s: rows(s * 10 + 50, "{x:.1f}", comma=True),
        {"fs": FS},
        "ambiguous",
    ),
    "thousands or decimals": (lambda s: rows(s * 4e3, "{i};{x:,.0f}"), {"fs": FS}, "ambiguous"),
    "shifted cells": (
        lambda s: rows(s, "{x},{y}") + "0,5,0,2\n" + rows(s, "{x},{y}"),
        {"fs": FS, "channel": "2"},
        "line 1281",
    ),
    "short aligned row": (
        lambda s: rows(s, "{x} {y}") + "  0.5\n" + rows(s, "{x} {y}"),
        {"fs": FS, "channel": "1"},
        "line 1281",
    ),
    "two tables": (lambda s: rows(s[:99], "{x}") + "\n" + rows(s, "{t:.6f},{x}"), {}, "one table"),
    "a short one of two": (lambda s: rows(s[:50], "{x},{y}") + rows(s, "{x},"), {}, "several"),
    "alternating rows": (lambda s: rows(s, "{t},1,{x}\n{t},2,{y}"), {}, "alternating"),
    "endless digits": (lambda s: "9" * 200_000 + "x\n", {"fs": FS}, "no block of numbers"),
    "flat": (lambda s: "1.5\n" * 99, {"fs": FS}, "flat"),
    "prose": (lambda s: "Measured on Monday.\n", {"fs": FS}, "no block of numbers"),
    "empty": (lambda s: "", {"fs": FS}, "empty"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_ambiguous_or_broken_is_refused(kind, signal, save, refusal):
    text, options, cause = REFUSED[kind]
    assert cause in refusal(save(text(signal)), **options)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    length=st.integers(150, 700),
    scale=st.sampled_from([1e-4, 1, 30, 1e4]),
    offset=st.sampled_from([0, 0, 10]),
    style=st.sampled_from(["{:.8f}", "{:.5e}", "{!r}", "{:g}", "{:+.4E}"]),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    fs=st.sampled_from([1_000, 8_000, 12_000, 25_600, 44_100, 51_200]),
    clock=st.sampled_from([None, "{:.7f}", "{:g}", "{!r}"]),
    title=st.sampled_from(["", "Route 12, pump 3; 14.03.2024 10:15\n\n", "Messung\nGain: 1.5\n"]),
    footer=st.sampled_from(["", "\n\n", "END\n", "\nExported on 14.03.2024 by v2.1\n"]),
    header=st.booleans(),
    quoted=st.booleans(),
    trailing=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_signal_in_any_layout_reads_back(
    tmp_path_factory,
    read,
    seed,
    length,
    scale,
    offset,
    style,
    dialect,
    fs,
    clock,
    title,
    footer,
    header,
    quoted,
    trailing,
    newline,
    encoding,
):
    delimiter, decimal = dialect
    values = scale * (offset + np.random.default_rng(seed).standard_normal(length))
    cells = [style.format(value) for value in values.tolist()]
    table = [[clock.format(i / fs), cell] if clock else [cell] for i, cell in enumerate(cells)]
    table = [[cell.replace(".", decimal) for cell in row] for row in table]
    if header or not clock:
        table.insert(0, ["Zeit", "Größe"][not clock :])
    mark = '"' * quoted
    lines = [delimiter.join(mark + c + mark for c in row) + delimiter * trailing for row in table]
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_text(title + "\n".join(lines) + "\n" + footer, encoding, newline=newline)
    recording = read(path, fs=None if clock else fs)
    np.testing.assert_array_equal(recording.signal, list(map(float, cells)))
    assert recording.fs == fs
