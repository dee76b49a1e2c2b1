"""`export pages --format original -o FOLDER/`."""

from pathlib import Path
from tempfile import TemporaryFile

from crawler.cli.common import say
from crawler.export.originals import unpack_originals
from crawler.operations.rpc.calls import Export, Operations


def export_originals(operations: Operations, wanted: Export, folder: Path) -> None:
    with TemporaryFile() as packed:
        operations.export(wanted, packed)
        count = unpack_originals(packed, folder)
    if count:
        say(f"Wrote {count:,} {'file' if count == 1 else 'files'} to {folder}/")
    else:
        say("There is no document to write. A crawl keeps them only with --documents.")
