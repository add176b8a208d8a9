import errno
import os
import subprocess
import sys

import pytest

from cognival import __version__
from cognival.commands.registry import Command, all_commands
from cognival.core import progress
from cognival.home.configs import config_names, load_config
from cognival.shell import display

PROGRAM = [sys.executable, "-m", "cognival"]


def program(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "input": b"", **options}
    return subprocess.run([*PROGRAM, *arguments], timeout=120, **options)


@pytest.fixture
def declare(monkeypatch):
    """Make a function the command `probe`."""
    return lambda function: monkeypatch.setitem(all_commands(), "probe", Command("probe", function))


def test_a_piped_script_runs_from_any_folder_as_windows_saves_it(home, tmp_path):
    script = "\ufeff# a study\r\n\r\nconfig open größe folds=3  # why\r\nlist configs format=csv"
    done = program(input=script.encode(), cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout.decode().splitlines()[1] == "größe,calibrated,3,42,0,True"


def test_empty_input_ends_at_once():
    done = program()
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_script_stops_at_its_first_failure(cli, home):
    outcome = cli("config open a\nconfig opn b\nconfig open c")
    assert outcome.status == 1
    assert "Error in line 2" in outcome.err
    assert config_names(home) == ["a"]


@pytest.mark.parametrize("word", ["quit", "exit", "q"])
def test_quit_ends_a_script(cli, word):
    assert cli(f"{word}\nnonsense").status == 0


@pytest.mark.parametrize(
    ("line", "answer"),
    [("config delete", "yes=True"), ("config open study edit=True", "folds="), ("import embeddings", "FILE")],
)
def test_without_a_terminal_a_question_is_an_error_that_names_its_parameter(cli, home, line, answer):
    outcome = cli(f"config open study\n{line}\ny\n")
    assert outcome.status == 1
    assert answer in outcome.err
    assert config_names(home) == ["study"]


def test_starting_loads_nothing_heavy():
    code = (
        "import sys; from cognival.shell.main import main; main(['list', 'configs']); main(['--help']);"
        "assert 'prompt_toolkit' not in sys.modules; import cognival.shell.prompt;"
        "sys.exit(' '.join({'numpy', 'pandas', 'torch', 'requests', 'rich'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_no_library_has_the_last_word_after_a_language_model(home, tiny_model, tmp_path):
    (tmp_path / "words.csv").write_text(
        "word,sentence,place,rt\nA,1,1,200\ncat,1,2,210\nsat,1,3,240\n", "utf-8"
    )
    source = ["sources=words.csv", "group-column=sentence", "position-column=place", "modality=reading-time"]
    done = program("extract", f"embeddings=hf:{tiny_model('gpt2')}", *source, "output=out.csv", cwd=tmp_path)
    assert done.returncode == 0
    assert done.stderr.decode().splitlines()[-1].startswith("Wrote 3 rows")


def test_version_and_help(cli):
    assert cli(["--version"]).out == f"cognival {__version__}\n"
    overview = cli(["--help"]).out
    assert "--no-welcome" in overview
    assert all(f"  {name} " in overview for name in all_commands())
    assert cli(["config", "open", "x", "--help"]).out == cli("? config open").out
    assert "folds=whole number (default: 5)" in cli("help config open").out
    assert "config show" in cli("config --help").out
    assert cli(["--nonsense"]).status == 2


@pytest.mark.parametrize(
    ("flags", "visible", "gpus"),
    [
        ([], "5", None),
        (["-vg", "-1", "-mg", "2", "-nw", "-s"], "-1", None),
        (["--visible-gpus", "0,2"], "0,2", 0),
        (["--visible-gpus=0,2", "--max-gpus", "1"], "0,2", 1),
        (["--max-gpus", "2"], "5", 2),
    ],
)
def test_gpu_flags(cli, declare, monkeypatch, flags, visible, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5")
    declare(lambda context: print(context.gpus, os.environ["CUDA_VISIBLE_DEVICES"]))
    assert cli([*flags, "probe"]).out == f"{gpus} {visible}\n"


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 1, "No space left on device. Free some space"),
        (OSError(errno.EROFS, "Read-only file system", "/x"), 1, "/x. If this is in the user directory"),
        (FileNotFoundError(errno.ENOENT, "No such file", "a\x1b[2J"), 1, r"No such file: a\x1b[2J."),
        (MemoryError(), 1, "Out of memory"),
        (KeyboardInterrupt(), 130, "Interrupted."),
        (KeyError("x"), 1, "Unexpected KeyError"),
    ],
)
def test_a_failure_is_one_message_and_a_traceback_only_on_request(cli, declare, error, status, message):
    def fail(context):
        raise error

    declare(fail)
    outcome = cli(["probe"])
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err
    assert "Traceback" not in outcome.err
    assert "Traceback" in cli(["probe", "--debug"]).err


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = program("help", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_output_to_a_full_disk_fails_once():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = program("help", stdout=full)
    assert done.returncode == 1
    assert done.stderr.count(b"No space left") == 1


def test_verbose_shows_what_was_understood(cli):
    assert "> config open folds=3 configuration=a" in cli(["-v", "config", "open", "a", "--folds", "3"]).err
    assert cli(":verbose\nconfig open a\n:verbose 0\nconfig open b").err.count("> config open") == 1


def test_progress_in_a_log_is_sparse_and_tells_the_time_left(cli, declare, monkeypatch):
    clock = [0]
    monkeypatch.setattr(display, "monotonic", lambda: clock[0])

    def work(context):
        with progress.bar("Fitting", 40) as advance:
            for _ in range(40):
                clock[0] += 1
                advance(1)

    declare(work)
    outcome = cli("probe")
    assert outcome.out == ""
    assert outcome.err == "Fitting: 38%, time left 0:00:25\nFitting: 75%, time left 0:00:10\n"


def test_two_processes_editing_one_configuration_lose_no_change(lab, cli, home, files):
    names = {side: [f"{side}{number}" for number in range(25)] for side in ("folds", "seed")}
    for side, own in names.items():
        cli("\n".join(f"import embeddings vectors.txt name={name}" for name in own))
        lines = [f"config experiment embeddings={name} cognitive-sources=eeg_lab" for name in own]
        (files / side).write_text("\n".join([*lines, f"config open study {side}=7"]))
    with (files / "folds").open() as first, (files / "seed").open() as second:
        running = [subprocess.Popen(PROGRAM, stdin=script) for script in (first, second)]
    assert [process.wait(120) for process in running] == [0, 0]
    config = load_config(home, "study")
    assert {experiment.embedding for experiment in config.experiments} == {*names["folds"], *names["seed"]}
    assert (config.folds, config.seed) == (7, 7)
