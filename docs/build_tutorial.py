"""Build cognival_tutorial.pdf from docs/tutorial.typ, with the real output of its commands."""

import html
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import matplotlib
import pexpect
import pyte
import typst

from cognival import __version__

ROOT = Path(__file__).absolute().parents[1]
SHARED = ROOT.parent / "shared" / "data"
FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
BLOCK = re.compile(r"^```(cognival|python)\n(.*?)\n```", re.MULTILINE | re.DOTALL)
COLUMNS = 110


def spawn(arguments: list[str], user: Path, lines: int, columns: int) -> pexpect.spawn:
    """Python on a terminal, for a new user whose folder is `user`."""
    environment = os.environ | {"COGNIVAL_HOME": str(user / ".cognival"), "TERM": "xterm-256color"}
    size = lines, columns
    return pexpect.spawn(
        sys.executable, arguments, cwd=user, env=environment, dimensions=size, encoding="utf-8", timeout=3600
    )


def printed(arguments: list[str], user: Path) -> str:
    """What is on the screen when the program has ended."""
    # Wider than the terminal, so that a long note is wrapped between words, by Typst.
    screen = pyte.Screen(5 * COLUMNS, 200)
    child = spawn(arguments, user, screen.lines, COLUMNS)
    pyte.Stream(screen).feed(child.read().replace(str(user), "~"))
    child.close()
    text = "\n".join(line.rstrip() for line in screen.display).strip("\n")
    if child.exitstatus != 0:
        sys.exit(f"{' '.join(arguments)} failed:\n{text}")
    return text


def import_paper_data(user: Path) -> None:
    """The last section needs these. Copies beside the repository spare the downloads."""
    if SHARED.is_dir():
        glove, n400 = SHARED / "glove/glove.6B.50d.subset.txt.gz", SHARED / "cognival/eeg/n400_scaled.txt"
        printed(["-m", "cognival", "import", "embeddings", str(glove), "name=glove.6B.50"], user)
        printed(["-m", "cognival", "import", "cognitive-sources", "eeg_n400", f"path={n400}"], user)
    else:
        printed(["-m", "cognival", "import", "embeddings", "glove.6B.50"], user)
        printed(["-m", "cognival", "import", "cognitive-sources", "eeg_n400"], user)


def main() -> None:
    source = (ROOT / "docs" / "tutorial.typ").read_text(encoding="utf-8")
    outputs = {}
    with tempfile.TemporaryDirectory() as folder:
        user = Path(folder).resolve()
        import_paper_data(user)
        for language, code in BLOCK.findall(source):
            print(code.splitlines()[0], file=sys.stderr)
            outputs[code] = printed(
                ["-c", code] if language == "python" else ["-m", "cognival", *code.split()], user
            )
        page = (user / "paper" / "study-run1.html").read_text(encoding="utf-8")
        figures = {path.stem: path.read_text(encoding="utf-8") for path in user.glob("paper/*/*.svg")}
    answer = html.unescape(re.findall(r"</strong> (.*)</li>", page)[0])
    built = {"version": __version__, "outputs": outputs, "figures": figures, "answer": answer}
    target = ROOT / "cognival_tutorial.pdf"
    inputs = {"built": json.dumps(built)}
    typst.compile(source.encode(), target, font_paths=[FONTS], ignore_system_fonts=True, sys_inputs=inputs)
    print(target)


if __name__ == "__main__":
    main()
