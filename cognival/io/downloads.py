"""Downloads resume, are verified, and become visible only when whole.

Each address has a folder of its own, with the finished file or `.part`, and `.served.json` about either.
"""

import hashlib
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from cognival.core.errors import CognivalError
from cognival.core.files import digest, read_json, write_json
from cognival.core.names import safe_name
from cognival.core.progress import bar, note

if TYPE_CHECKING:
    from requests import Response, Session

MAX_DOWNLOAD = 64 * 2**30
ATTEMPTS = 3
BUSY = (429, 502, 503, 504)
USUAL_WAIT = 2
LONGEST_WAIT = 120
"""Seconds to wait for a busy server: if it names no time, and at most."""
TIMEOUT = (15, 60)
CHUNK = 2**16
DRIVE_LINK = re.compile(r"https?://(?:drive|docs)\.google\.com/(?:.*file/(?:u/\d+/)?d/|.*[?&]id=)([\w-]+)")
DRIVE_DOWNLOAD = "https://drive.google.com/uc?id={}"
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html[\s>]|head>|body[\s>]|!--|\?xml )", re.I)
GIT_BLOB = "git-blob:"
BY_HAND = "You can also fetch the file in a browser and import it by its path."


class _Served(msgspec.Struct):
    """This records what the server said about the file."""

    name: str
    version: str | None
    size: int | None


class _Broken(Exception):
    """The transfer stopped, and another attempt may finish it."""

    def __init__(self, problem: str, wait: float = 0) -> None:
        super().__init__(problem)
        self.wait = wait


def is_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_like(expected: str, file: Any) -> str:
    """Compute an open file's checksum of the same kind as the expected one."""
    if not expected.startswith(GIT_BLOB):
        return hashlib.file_digest(file, "sha256").hexdigest()
    header = b"blob %d\0" % file.seek(0, os.SEEK_END)
    file.seek(0)
    return GIT_BLOB + hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def _checksum_like(expected: str, path: Path) -> str:
    with path.open("rb") as file:
        return checksum_like(expected, file)


def earlier_download(address: str, folder: Path) -> Path | None:
    """Return the file that was downloaded from this address before, if there is one."""
    return next((folder / digest(address)).glob("[!.]*"), None)


def fetch(address: str, folder: Path, checksum: str | None = None) -> Path:
    """Download a file, and return it under the name that the server gives it.

    An earlier download is used if it has the checksum or, without one, if the server shows no change.
    """
    import requests
    from filelock import FileLock

    place = folder / digest(address)
    place.mkdir(parents=True, exist_ok=True)
    with FileLock(place / ".lock"), requests.Session() as session:
        earlier = earlier_download(address, folder)
        if earlier and checksum:
            if _checksum_like(checksum, earlier) == checksum:
                return earlier
            earlier.unlink()
            earlier = None
        # Sizes and ranges then count the file's own bytes.
        session.headers["Accept-Encoding"] = "identity"
        wait = 0.0
        for _ in range(ATTEMPTS):
            if wait:
                note(f"The server is busy. Trying again in {wait:.0f} s.")
                time.sleep(wait)
            try:
                return _download(session, address, place, checksum)
            except _Broken as error:
                problem, wait = f"{error}. Repeat the command to try again", error.wait
            except (requests.RequestException, ValueError) as error:
                problem = _cause(error)
                break
        if earlier and earlier.exists():
            note(f"Could not check {address} for changes ({problem}); using the earlier download.")
            return earlier
        raise CognivalError(f"Could not download {address}: {problem}. {BY_HAND}")


def _download(session: Session, address: str, place: Path, checksum: str | None) -> Path:
    """Make one attempt, from where the last one stopped if it can be told that the file is the same."""
    part, record = place / ".part", place / ".served.json"
    before = read_json(record, _Served) if record.exists() else None
    # A weak ETag, which starts with W/, does not promise the same bytes.
    is_versioned = before and before.version and not before.version.startswith("W/")
    offset = part.stat().st_size if before and (is_versioned or checksum) and part.exists() else 0
    with _request(session, address, offset) as response:
        served = _served(response, address)
        resumed = response.status_code == 206
        continues = response.headers.get("Content-Range", "").startswith(f"bytes {offset}-")
        if response.status_code == 416 or (resumed and not (continues and served == before)):
            part.unlink(missing_ok=True)
            raise _Broken("the file changed on the server")
        _check_status(response)
        if served == before and served.version and (place / served.name).exists():
            return place / served.name
        if not resumed:
            for old in (part, *place.glob("[!.]*")):
                old.unlink(missing_ok=True)
            write_json(record, served)
        _receive(response, part, served)
    if checksum and (found := _checksum_like(checksum, part)) != checksum:
        part.unlink()
        if resumed:
            raise _Broken("the file changed on the server")
        raise ValueError(f"its checksum is {found}, not the expected {checksum}, so it was not kept")
    return part.replace(place / served.name)


def _check_status(response: Response) -> None:
    """Raise for a refusal, in a way that leads to another attempt if the server is only busy."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    answer = f"the server answered {response.status_code} {response.reason}"
    if response.status_code in BUSY:
        try:
            wait = Retry().parse_retry_after(response.headers.get("Retry-After", ""))
        except InvalidHeader:
            wait = USUAL_WAIT
        if wait > LONGEST_WAIT:
            raise ValueError(f"{answer}, and asks you to come back in {wait / 60:,.0f} minutes")
        raise _Broken(answer, wait)
    if not response.ok:
        raise ValueError(answer)


def _request(session: Session, address: str, offset: int) -> Response:
    """Ask for the file from the byte `offset` on. A Google Drive link is turned into its download."""
    headers = {"Range": f"bytes={offset}-"} if offset else {}
    link = DRIVE_LINK.match(address)
    # Drive gives older files only to those who have the key in their link.
    key = _resource_key(address) if link else None

    def get(target: str) -> Response:
        query = {"resourcekey": key} if key and not _resource_key(target) else None
        return session.get(target, params=query, headers=headers, stream=True, timeout=TIMEOUT)

    response = get(DRIVE_DOWNLOAD.format(link[1]) if link else address)
    is_page = response.headers.get("Content-Type", "").startswith("text/html")
    if link and is_page and response.status_code not in BUSY:
        return get(_drive_confirmation(response.text))
    return response


def _resource_key(address: str) -> str | None:
    return next(iter(parse_qs(urlsplit(address).query).get("resourcekey", [])), None)


def _drive_confirmation(page: str) -> str:
    """Find the file's address in the page about a virus scan that Google Drive puts before a large file."""
    from gdown.download import get_url_from_gdrive_confirmation
    from gdown.exceptions import FileURLRetrievalError

    try:
        return get_url_from_gdrive_confirmation(page)
    except FileURLRetrievalError:
        raise ValueError(
            "Google Drive sent a web page (HTML) instead of the file: "
            "its download quota is used up, or it is not shared with everyone"
        ) from None


def _served(response: Response, address: str) -> _Served:
    """Read the file's name, version and size from the headers."""
    from email.message import Message

    headers = response.headers
    disposition = Message()
    disposition["Content-Disposition"] = headers.get("Content-Disposition", "")
    name = disposition.get_filename() or unquote(urlsplit(address).path)
    name = safe_name(re.split(r"[/\\]", name)[-1])[-60:].lstrip(".")
    size = headers.get("Content-Range", "").rpartition("/")[2] or headers.get("Content-Length", "")
    known = size.isdecimal() and headers.get("Content-Encoding", "identity") == "identity"
    # A file that was changed in this very second may change again under the same date.
    modified = headers.get("Last-Modified")
    version = headers.get("ETag") or (modified if modified != headers.get("Date") else None)
    return _Served(name or "download", version, int(size) if known else None)


def _receive(response: Response, part: Path, served: _Served) -> None:
    """Append the body to the partial file, unless it is a web page or too large."""
    import requests

    with part.open("ab") as file, bar(f"Downloading {served.name}", served.size) as advance:
        advance(file.tell())
        try:
            for chunk in response.iter_content(CHUNK):
                if not file.tell() and WEB_PAGE.match(chunk):
                    raise ValueError(
                        "the server sent a web page (HTML) instead of the data, "
                        "such as an error, quota or sign-in page"
                    )
                if max(file.tell(), served.size or 0) > MAX_DOWNLOAD:
                    raise ValueError(f"it is larger than the limit of {MAX_DOWNLOAD // 2**30} GiB")
                advance(file.write(chunk))
        except requests.RequestException:
            raise _Broken(f"the transfer was cut short after {file.tell():,} bytes") from None
        if served.size not in (None, file.tell()):
            raise _Broken(f"the transfer was cut short at {file.tell():,} of {served.size:,} bytes")


def _cause(error: BaseException) -> str:
    """Return the innermost message, since requests wraps "Connection refused" in three layers of its own."""
    while not error.__suppress_context__ or error.__cause__:
        inner = error.__cause__ or error.__context__
        if inner is None:
            break
        error = inner
    return str(error).rstrip(".")
