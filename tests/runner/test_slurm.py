"""Against a real Slurm, which slurm.sh starts on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

import audio_pipeline
from tests.runner.helpers import (
    CHEAP,
    CHEAP_OPTIONS,
    before_export,
    command,
    finish,
    published,
    start,
    stored,
    wait_for,
    write_folder,
    write_recording,
)

ON_SLURM = ["--cluster", "slurm", "--set", "slurm.cpus=1", *CHEAP_OPTIONS]


def slurm(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True).stdout


@pytest.fixture(scope="module", autouse=True)
def cluster():
    if not all(shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in ("slurmctld", "munged")):
        pytest.skip("slurm-wlm and munge are not installed")
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = [str(one.getsockname()[1]) for one in (first, second)]
    # Not under tmp_path, which is too long for a socket.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", f"{home}/slurm.conf")
        daemons = subprocess.Popen([Path(__file__).with_name("slurm.sh"), home, *ports])
        try:
            wait_for(lambda: Path(home, "slurmd.pid").exists() and "idle" in slurm("sinfo", "--noheader"), 60)
            yield
        finally:
            daemons.terminate()
            daemons.wait()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_folder(tmp_path_factory.mktemp("recordings"), 6, seconds=10)
    write_recording(folder / "long.wav", seconds=200)
    return folder


@pytest.fixture(scope="module")
def expected(folder, tmp_path_factory):
    return published(audio_pipeline.run(folder, tmp_path_factory.mktemp("local"), settings=CHEAP).out)


def test_arrays_are_balanced_have_their_stage_s_resources_and_give_the_local_outputs(folder, expected, tmp_path):
    out = tmp_path / "an out"
    own = ["slurm.tasks=2", "slurm.export.partition=other", "slurm.export.cpus=2", "slurm.export.minutes=17"]
    done = command("run", folder, "--out", out, *ON_SLURM, *(f"--set={setting}" for setting in own))
    assert done.returncode == 0, done.stderr
    assert published(out) == expected
    jobs = slurm("squeue", "--noheader", "--array", "--states=all", "--format=%j %P %c %l").splitlines()
    assert sorted(jobs) == ["audio-pipeline-decode main 1 30:00"] * 2 + ["audio-pipeline-export other 2 17:00"] * 2
    assert sorted(path.read_text().count('"done"') for path in out.glob(".store/slurm/decode-*/*.events")) == [1, 6]
    assert not list(out.rglob("*.pkl"))
    assert "Slurm job" not in command("run", folder, "--out", out, *ON_SLURM).stderr


def test_a_cancelled_task_fails_what_it_had_left_and_a_second_run_completes_it(folder, expected, tmp_path):
    out, mark = tmp_path / "out", tmp_path / "job"
    stall = f"name == 'r03' and (pathlib.Path({str(mark)!r}).write_text(os.environ['SLURM_JOB_ID']), time.sleep(600))"
    run = start("run", folder, "--out", out, *ON_SLURM, "--set", "slurm.tasks=2", env=before_export(tmp_path, stall))
    wait_for(lambda: mark.exists() and mark.read_text() and (out / "recordings/long/transcript.json").exists())
    slurm("scancel", slurm("squeue", "--noheader", "--format=%F_1").split()[0])
    done = finish(run)
    assert done.returncode == 1 and "r03, at export: Slurm job" in done.stdout and "cancelled" in done.stdout
    status, finished = audio_pipeline.status(out), stored(out)
    assert status.done == ("long", "r00", "r01", "r02")
    assert [failure.recording for failure in status.failures] == ["r03", "r04", "r05"]
    assert command("run", folder, "--out", out, *ON_SLURM).returncode == 0
    assert finished.items() <= stored(out).items()
    assert published(out) == expected


def test_a_task_near_its_time_limit_is_requeued_and_ctrl_c_cancels_it(folder, tmp_path):
    out = tmp_path / "out"
    run = start(
        "run", folder, "--out", out, *ON_SLURM, env=before_export(tmp_path, "name == 'r01' and time.sleep(600)")
    )
    wait_for(lambda: len(stored(out, "decode")) == 3)
    job = slurm("squeue", "--noheader", "--format=%i").strip()
    slurm("scancel", "--signal=USR2", job)  # the warning that Slurm gives before the limit
    wait_for(lambda: "Restarts=1" in slurm("scontrol", "show", "job", job))
    assert run.poll() is None
    run.terminate()
    assert finish(run).returncode == 130
    wait_for(lambda: not slurm("squeue", "--noheader"))


def test_a_refusal_names_its_cause(folder, tmp_path):
    done = command("run", folder, "--out", tmp_path, *ON_SLURM, "--set", "slurm.partition=nowhere")
    assert done.returncode == 2 and "invalid partition" in done.stderr.lower() and "Traceback" not in done.stderr
