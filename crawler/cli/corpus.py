"""`export pages -o FOLDER/` as Markdown or text."""

import os
from pathlib import Path
from tempfile import TemporaryFile

from msgspec import json, structs

from crawler.cli.common import say
from crawler.errors import CrawlerError, UsageError
from crawler.export.corpus import CorpusFolder
from crawler.export.formats import FOLDER_FORMATS
from crawler.operations.rpc.calls import Export, Operations


def export_folder(operations: Operations, wanted: Export, folder: Path) -> None:
    """The folder is touched only once all the pages are at hand, since a page that is missing loses its file."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"cannot write into {folder}: it is a file")
    chosen = {name: value for name, value in structs.asdict(wanted).items() if value not in (None, "", (), [])}
    filters = {name: value for name, value in chosen.items() if name not in ("name", "table", "format")}
    corpus = CorpusFolder(folder, wanted.name, wanted.format, json.encode(filters).decode() if filters else "")
    try:
        with TemporaryFile() as listing:
            as_files = structs.replace(wanted, format=FOLDER_FORMATS[wanted.format])
            operations.export(as_files, listing, processes=os.cpu_count() or 1)
            done = corpus.update(listing)
    except OSError as error:
        raise CrawlerError(f"the export's temporary file failed ({error}): is there room in TMPDIR?") from error
    say(f"{folder}/: {done.written:,} written, {done.unchanged:,} unchanged, {done.removed:,} removed")
