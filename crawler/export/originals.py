"""Documents as they were fetched: in a zip archive, which can travel from a remote store, and from that in a folder."""

import shutil
import zipfile
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, BinaryIO

from crawler.errors import CrawlerError
from crawler.export.files import replacing
from crawler.export.page_names import names_for, same_file_key
from crawler.store.queries.bodies import StoredPage
from crawler.web.office import office_format

_ENDINGS = (".pdf", ".doc", ".docx", ".xls", ".xlsx")


def write_originals(documents: Iterable[StoredPage], out: BinaryIO) -> int:
    """Return the number of files. Each has its URL as its comment."""
    taken: set[str] = set()
    with zipfile.ZipFile(out, "w") as archive:
        for document in documents:
            body = document.body()
            ending = ".pdf" if document.kind == "pdf" else f".{office_format(body)}"
            names = (_tidy(name, ending) for name in names_for(document.url, ending))
            name = next(name for name in names if same_file_key(name) not in taken)
            taken.add(same_file_key(name))
            member = zipfile.ZipInfo(name, datetime.fromtimestamp(document.fetched_at, UTC).timetuple()[:6])
            member.comment = document.url.encode()[:2000]
            archive.writestr(member, body)
    return len(taken)


def _tidy(name: str, ending: str) -> str:
    """The ending stands once, and no folder has a name that a document could have."""
    *folders, file = name.split("/")
    if file.lower().endswith(ending * 2):
        file = file[: -2 * len(ending)] + ending
    return "/".join([*(folder + "_" * folder.lower().endswith(_ENDINGS) for folder in folders), file])


def unpack_originals(packed: IO[bytes], folder: Path) -> int:
    """Return the number of files. The archive may be another machine's, so its names are not trusted."""
    try:
        with zipfile.ZipFile(packed) as archive:
            for member in archive.infolist():
                path = folder / member.filename
                if not path.resolve().is_relative_to(folder.resolve()):
                    raise CrawlerError(f"{path} leads out of the folder {folder}")
                with archive.open(member) as source, replacing(path, make_folder=True) as out:
                    shutil.copyfileobj(source, out)
            return len(archive.infolist())
    except zipfile.BadZipFile as error:
        raise CrawlerError("the export was cut short") from error
