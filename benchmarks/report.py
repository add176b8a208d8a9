"""Time and size of the report for 12 embeddings on every shared source, against its limits."""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SHARED = Path(__file__).parents[2] / "shared" / "data"
IMPORTS = [
    "path=cognival voxels=100",
    "fmri_mitchell path=cognival voxels=1000",
    *(f"{modality}_ucl-tokens path=ucl-devarda" for modality in ("eeg", "eye-tracking", "reading-time")),
    "eye-tracking_meco-en path=meco/en.csv",
    "eye-tracking_meco-de path=meco/ge.csv",
    "eye-tracking_zuco-readers path=zuco1-nr-per-participant",
    "eye-tracking_copco path=copco",
    "norms_binder path=binder2016/WordSet1_Ratings.xlsx",
    "eye-tracking_onestop",
    "cmcl-zuco path=cmcl2021/train_and_valid.csv modality=eye-tracking",
    "cmcl-provo path=cmcl2021/provo.csv modality=eye-tracking",
]
HTML_SECONDS, HTML_MEGABYTES, PDF_SECONDS = 10, 10, 20


def cognival(home: Path, script: str) -> str:
    environment = os.environ | {"COGNIVAL_HOME": str(home)}
    command = [sys.executable, "-P", "-m", "cognival"]  # -P: the data has a folder named cognival.
    return subprocess.check_output(command, input=script, text=True, cwd=SHARED, env=environment)


def glove_variants(folder: Path) -> list[Path]:
    """Six with fewer dimensions and six with noise, so that the ranking has both gaps and ties."""
    with gzip.open(SHARED / "glove" / "glove.6B.50d.subset.txt.gz", "rt", encoding="utf-8") as file:
        words, *columns = zip(*(line.rstrip("\n").split(" ") for line in file), strict=True)
    vectors, generator = np.array(columns, float).T, np.random.default_rng(0)
    variants = {f"glove-{size}d": vectors[:, :size] for size in (50, 40, 30, 20, 10, 5)}
    for scale in (0.1, 0.25, 0.5, 1, 2, 50):
        variants[f"glove-noise-{scale}"] = vectors + generator.normal(0, scale, vectors.shape)
    for name, values in variants.items():
        lines = (
            f"{word} {' '.join(map(str, row))}\n"
            for word, row in zip(words, values.round(4).tolist(), strict=True)
        )
        (folder / f"{name}.txt").write_text("".join(lines), encoding="utf-8")
    return [folder / f"{name}.txt" for name in variants]


def make_run(home: Path, folder: Path) -> None:
    files = glove_variants(folder)
    script = [f"import cognitive-sources {each}" for each in IMPORTS]
    script += [f'import embeddings "{file}" name={file.stem}' for file in files]
    # Ridge and two baselines keep the run short, and give a report of the same size.
    script += [
        "config open large",
        "config experiment embeddings=all cognitive-sources=all layers=[] num-baselines=2",
    ]
    cognival(home, "\n".join([*script, "run"]))


def timed(home: Path, options: str) -> tuple[float, float]:
    """Seconds for the whole command, start-up and figure files included, and the report's megabytes."""
    start = time.perf_counter()
    path = Path(cognival(home, f"report configuration=large {options}").strip())
    return time.perf_counter() - start, path.stat().st_size / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="keep the run in this user directory, and reuse it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = (arguments.home or Path(folder, "home")).absolute()
        if not (home / "runs" / "large").exists():
            make_run(home, Path(folder))
        hypotheses = cognival(home, "results configuration=large format=csv").count("\n") - 1
        html_seconds, html_size = timed(home, "")
        pdf_seconds, pdf_size = timed(home, "html=False pdf=True")
    print(f"{hypotheses:,} hypotheses")
    print(f"HTML  {html_seconds:5.1f} s (limit {HTML_SECONDS})  {html_size:4.1f} MB (limit {HTML_MEGABYTES})")
    print(f"PDF   {pdf_seconds:5.1f} s (limit {PDF_SECONDS})  {pdf_size:4.1f} MB")
    return int(html_seconds > HTML_SECONDS or html_size > HTML_MEGABYTES or pdf_seconds > PDF_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
