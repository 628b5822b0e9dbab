import numpy as np
import pytest

QUICK = ["--generations", 3, "--population", 20, "--backend", "local", "--runs", 2, "--json"]
FAULTS = ("normal", "inner", "outer", "ball")


def manifest(folder, name, header, rows):
    (folder / name).write_text("\n".join([f"fs,{header}", *(f"12000,{row}" for row in rows)]))
    return folder / name


def test_the_split_is_the_strongest_that_the_data_allow(mfcgpe, folder):
    both = [f"{fault}/{n}.npy,{fault},{fault}{n}" for fault in FAULTS for n in (1, 2)]
    for header, rows, words in (
        ("path,label,bearing", both, "Whole bearings"),
        ("path,label,other", both, "Whole recordings"),
        ("path,label,bearing", both[::2], "Windows held out"),
    ):
        result = mfcgpe("evaluate", manifest(folder, "m.csv", header, rows), *QUICK).json
        assert result["split"].startswith(words)
        assert result["balanced_accuracy"]["mean"] == pytest.approx(np.mean(result["runs"]))
        assert result["balanced_accuracy"]["mean"] > 0.8


def test_shuffled_labels_score_by_chance(mfcgpe, folder):
    """Spans of one recording under two labels differ in nothing, so only a leak could tell them."""
    np.save(folder / "noise.npy", np.random.default_rng(0).normal(size=240_000))
    spans = [f"noise.npy,{'ab'[n % 2]},{n},{n + 1}" for n in range(20)]
    data = manifest(folder, "m.csv", "path,label,start,stop", spans)
    assert (
        mfcgpe("evaluate", data, "--window", 512, *QUICK).json["balanced_accuracy"]["mean"] < 0.62
    )


def test_each_value_is_held_out_in_turn(mfcgpe, rig):
    result = mfcgpe("evaluate", rig, "--hold-out", "RPM", "--shots", 3, *QUICK).json
    assert len(result["held_out"]) == len(result["runs"]) == 2
    assert np.sum(result["confusion"]) == 2 * 8 * 8
    assert "The columns are" in mfcgpe("evaluate", rig, "--hold-out", "load").err
    assert "No class occurs" in mfcgpe("evaluate", rig, "--hold-out", "label").err


def test_a_test_set_may_spell_labels_differently_but_not_repeat_a_signal(mfcgpe, folder):
    train = manifest(folder, "train.csv", "path,label", [f"{f}/1.npy,{f}" for f in FAULTS])
    rows = [f"{fault}/2.npy,{fault.upper()}" for fault in FAULTS]
    result = mfcgpe(
        "evaluate", train, "--test", manifest(folder, "t.csv", "path,label", rows), *QUICK
    )
    assert result.json["labels"] == sorted(FAULTS)
    np.savetxt(folder / "renamed.txt", np.load(folder / "ball" / "1.npy")[777:], fmt="%.5f")
    leaky = manifest(folder, "t.csv", "path,label", [*rows, "renamed.txt,ball"])
    outcome = mfcgpe("evaluate", train, "--test", leaky, *QUICK)
    assert outcome.status == 2 and "renamed.txt" in outcome.err and "same signal" in outcome.err


def test_a_copy_does_not_pass_as_a_new_recording(mfcgpe, folder):
    for fault in FAULTS:
        (folder / fault / "2.npy").write_bytes((folder / fault / "1.npy").read_bytes())
    result = mfcgpe("evaluate", folder, "--fs", 12_000, *QUICK).json
    assert result["split"].startswith("Windows held out")
    assert sum("duplicate" in note for note in result["notes"]) == 4


def test_enough_noise_drowns_signals_of_one_level(mfcgpe, folder):
    for path in folder.glob("*/*.npy"):
        windows = np.load(path)[: 512 * 70].reshape(70, 512)
        np.save(path, (windows / windows.std(axis=1, keepdims=True)).ravel())
    arguments = ["evaluate", folder, "--fs", 12_000, "--window", 512, *QUICK]
    assert mfcgpe(*arguments).json["balanced_accuracy"]["mean"] > 0.8
    assert mfcgpe(*arguments, "--snr", -40).json["balanced_accuracy"]["mean"] < 0.4


def test_the_papers_result_on_cwru(mfcgpe, shared):
    task = [shared / "tasks" / "cwru-paper.train.csv", "--resample", 12_000, "--window", 2048]
    protocol = ["--shots", 5, "--runs", 30, "--preset", "paper", "--backend", "local", "--json"]
    accuracy = mfcgpe("evaluate", *task, *protocol).json["balanced_accuracy"]
    assert accuracy["mean"] > 0.987 and accuracy["max"] == 1
