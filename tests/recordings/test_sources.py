import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.recordings.reading import read_recording
from mfcgpe_dist.recordings.recording import ReadOptions
from mfcgpe_dist.recordings.sources import find_sources


def find(path, **options):
    return find_sources(path, ReadOptions(**options))


def names(sources, folder):
    return [source.path.relative_to(folder).as_posix() for source in sources]


def test_a_folder_is_labelled_sorted_and_tidied(tmp_path, save):
    wanted = ["inner/2.csv", "inner/10.csv", "inner/day 2/1", "loose.wav", "Outer/acc_1.csv"]
    clutter = [
        ".DS_Store",
        "__MACOSX/._2.csv",
        "inner/Thumbs.db",
        "README.txt",
        "Outer/temp_00001.csv",
        "inner/~$a.xlsx",
        "inner/a.tdms_index",
    ]
    for name in wanted + clutter:
        save("1\n", name)
    save("path,label\n", "manifest.csv")
    (tmp_path / "inner/up").symlink_to(tmp_path)
    skipped = []
    sources = find_sources(tmp_path, ReadOptions(), skipped)
    assert names(sources, tmp_path) == wanted
    assert [source.label for source in sources] == ["inner"] * 3 + [None, "Outer"]
    assert len(skipped) == len(clutter) + 1


@pytest.mark.parametrize(
    "text",
    [
        "path,label,fs,rpm,bpfi,start,load\nrun/a.csv,inner,12000,1797,5.415,0.5,2 hp\n",
        "\ufeffsep=;\r\n Path ;LABEL;Fs;RPM;BPFI;Start;Load;\r\n;;\r\n"
        "run\\a.csv; inner ;12.000;1.797;5,415;0,5;2 hp;\r\n",
        "Route 7\n\npath\tlabel\tfs (kHz)\trpm\tbpfi\tstart [ms]\tload\n"
        '"RUN\\A.CSV"\tinner\t12\t1797 rpm\t5.415\t500\t2 hp',
        "load, label, path, fs, rpm, bpfi, start\n"
        '2 hp, "inner" , .\\run\\a.csv, "12,000", "1,797", 5.415, .5\n',
        "path,label,fs,rpm,bpfi,start,load,stop\n"
        "D:\\{folder}\\run\\a.csv,inner,12 kHz,1.797e3,5.415,0.5 s,2 hp,NA\n",
    ],
    ids=["clean", "German", "units", "spaces", "absolute"],
)
def test_a_manifest_as_a_spreadsheet_saves_it(text, tmp_path, save):
    path = save("1\n", "run/a.csv")
    (source,) = find(save(text.format(folder=tmp_path.name), "m.csv"), fs=1, channel="DE")
    assert (source.path, source.label, source.start, source.stop) == (path, "inner", 0.5, None)
    assert source.options == ReadOptions(fs=12_000, channel="DE", rpm=1_797, bpfi=5.415)
    assert source.columns["load"] == "2 hp"


def test_a_manifest_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Route 7"],
        ["Path", "Label", "fs", "channel", "stop"],
        ["a.csv", 1, 25_600, 2, 1.125],
    ):
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    (source,) = find(tmp_path / "m.xlsx")
    assert (source.label, source.options, source.stop) == ("1", ReadOptions(25_600, "2"), 1.125)


def test_labels_that_differ_in_case_or_spaces_are_one(save):
    text = "path,label\na,Inner race\nb, inner  RACE\nc,innerrace\nd,inner-race\n"
    assert [source.label for source in find(save(text))] == ["Inner race"] * 3 + ["inner-race"]


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("run/*.csv", ["run/2.csv", "run/9.csv", "run/10.csv", "run/[1].csv"]),
        ("run", ["run/2.csv", "run/9.csv", "run/10.csv", "run/[1].csv"]),
        ("**/?.csv", ["run/2.csv", "run/9.csv"]),
        ("run/[1].csv", ["run/[1].csv"]),
        ("run\\{9..11}.csv", ["run/9.csv", "run/10.csv", "run/11.csv"]),
        ("acc_{009..010}", ["acc_009", "acc_010"]),
        ("none/*.csv", ["none/*.csv"]),
    ],
)
def test_globs_and_ranges(cell, wanted, tmp_path, save):
    for name in ("10.csv", "2.csv", "9.csv", "[1].csv", "._2.csv", "temp_1.csv"):
        save("1\n", f"run/{name}")
    assert names(find(save(f"path\n{cell}\n", "list.txt")), tmp_path) == wanted


def test_a_missing_file_fails_only_when_it_is_read(save):
    (source,) = find(save("path,fs\ngone.csv,1000\n"))
    with pytest.raises(InputError, match="gone.csv: does not exist"):
        read_recording(source)


def test_start_and_stop(signal, tmp_path, save):
    np.save(tmp_path / "a.npy", np.r_[np.nan, signal])
    text = "path,label,start,stop\na.npy,good,0.1,0.3\na.npy,bad,0.3,\na.npy,,2,\na.npy,,,0.1\n"
    first, second, beyond, spoiled = find(save(text), fs=1_000)
    np.testing.assert_array_equal(read_recording(first).signal, signal[99:299])
    np.testing.assert_array_equal(read_recording(second).signal, signal[299:])
    with pytest.raises(InputError, match="lasts 1.281 s"):
        read_recording(beyond)
    with pytest.raises(InputError, match="value at sample 1"):
        read_recording(spoiled)


def test_a_label_that_did_not_decode_is_refused(save, refusal):
    path = save("path,label\na,内圈\nb,外圈\n".encode("gbk"))
    assert "--encoding" in refusal(path)
    assert [source.label for source in find(path, encoding="gbk")] == ["内圈", "外圈"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label\n", "lists no recordings"),
        ("path,fs\na,fast\n", "line 2: the fs 'fast'"),
        ("path,fs\na,-1\n", "not a positive number"),
        ("path,bpfi\na,162 Hz\n", "multiple of the shaft speed"),
        ("path;rpm\na;1.797\n", "ambiguous"),
        ("path,label,bpfi\na,x,5,415\n", "4 cells under 3 headers"),
        ("path,label\n\n,x\n", "line 3: has no path"),
        ('path,label\na,"x\nb,y\n', "quotes"),
        ("path,label,Label\na,x,y\n", "two columns"),
        ("file,label\na,x\n", "'path'"),
        ("path,start,stop\na,2,1\n", "not after its start"),
        ("path,label\n{1..5},good\n{5..9},bad\n", "both 'good' and 'bad'"),
        ("path\n{1..99999999999}\n", "limit"),
    ],
)
def test_a_faulty_manifest_is_refused(text, cause, save, refusal):
    assert cause in refusal(save(text))


@given(
    label=st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=9).filter(
        lambda text: text[0] != "'"
    ),
    rpm=st.floats(1, 1e5),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_row_reads_back(tmp_path_factory, label, rpm, delimiter, quoting, encoding):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "any.csv"
    cell = f"{rpm:.4f}".replace(".", "," if delimiter == ";" else ".")
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([["label", "path", "rpm"], [label, "a.mat", cell]])
    path.write_bytes(text.getvalue().encode(encoding))
    (source,) = find(path)
    assert (source.label, source.options.rpm) == (label, round(rpm, 4))


def test_json_in_a_folder_counts_if_it_holds_samples(signal, save):
    wanted = save(f'{{"data": {signal.tolist()}}}', "set/inner/1.json")
    save('{"sensor": "DE", "gain": 10}', "set/inner/settings.json")
    save(f'{{"format":"mfcgpe-model","table": {signal.tolist()}}}', "set/model.json")
    assert [s.path for s in find_sources(wanted.parents[1], ReadOptions())] == [wanted]
