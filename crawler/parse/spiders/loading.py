"""Finding a spider's code on this machine. A crawl only names it, as `module` or `module:Class`."""

import ast
import inspect
import os
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from crawler.errors import UsageError
from crawler.inputs.scraping import module_name, spider_name, split_spider_file
from crawler.messages import ExtractionConfig
from crawler.parse import handover
from crawler.parse.items.gathering import Gatherer
from crawler.parse.plugins import describe
from crawler.parse.spiders.page import SpiderPage
from crawler.parse.spiders.runner import SpiderRunner, place_of_error
from crawler.parse.spiders.spider import Spider


def deployed_file(name: str, code_folder: str | None) -> Path:
    module = spider_name(name).partition(":")[0]
    relative = module.replace(".", "/") + ".py"
    if code_folder is None or not (path := Path(code_folder, relative)).is_file():
        raise UsageError(f"the spider {module!r} is not deployed: there is no {relative} beside the settings file")
    return path


def spider_of(config: ExtractionConfig, code_folder: str | None, *, embedded: bool) -> SpiderRunner:
    """For a parser. In the service it runs only what is deployed, whatever a message says, and outlives a bad one."""
    try:
        is_local = embedded and config.spider_file
        path = split_spider_file(config.spider_file)[0] if is_local else deployed_file(config.spider, code_folder)
        return load_spider(path, config.spider, config.spider_args)
    except UsageError as error:
        if embedded:
            raise
        return _MissingSpider(str(error))


class _MissingSpider(SpiderRunner):
    """Its pages are stored with the cause, so that a reparse can make up the loss."""

    def __init__(self, cause: str) -> None:
        self._cause = cause

    def scrape(self, page: SpiderPage, found: Gatherer) -> None:
        found.problem(self._cause)


def load_spider(path: Path, name: str, arguments: Mapping[str, Any]) -> SpiderRunner:
    """Raise a UsageError that gives the file, line and error if the user's code fails."""
    if not path.is_file():
        given = "was given as a class" if path.suffix == handover.ENDING else f"is no longer at {path}"
        raise UsageError(f"the spider {name!r} {given}: name it again, with --spider or spider=")
    try:
        if path.suffix == handover.ENDING:
            return runner_for(handover.take_over(path), arguments)
        return runner_for(_spider_class(_run_file(path), name.partition(":")[2], path), arguments, path)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "scrapy":
            raise UsageError(f'{path.name} needs Scrapy: pip install "rabbit-crawler[scrapy]"') from error
        raise UsageError(f"the spider could not be loaded: {place_of_error(error)}{describe(error)}") from error


def runner_for(spider_class: type, arguments: Mapping[str, Any], path: Path | None = None) -> SpiderRunner:
    if issubclass(spider_class, Spider):
        return SpiderRunner(spider_class(**arguments))
    from crawler.parse.spiders.scrapy_adapter import ScrapyRunner

    return ScrapyRunner(spider_class, arguments, path)


def is_spider_class(value: object) -> bool:
    bases = (Spider, getattr(sys.modules.get("scrapy"), "Spider", Spider))
    return inspect.isclass(value) and issubclass(value, bases)


def _run_file(path: Path) -> ModuleType:
    """Always from its source, so that an edit shows at once."""
    name = module_name(path)
    package = name.rpartition(".")[0]
    if (root := os.fspath(path.parents[package.count(".") + bool(package)])) not in sys.path:
        sys.path.append(root)
    if package:
        import_module(package)
    module = ModuleType(name if package else f"spider_{name}")
    module.__file__, module.__package__ = os.fspath(path), package
    sys.modules[module.__name__] = module
    tree = ast.parse(path.read_bytes(), path)
    _refuse_own_engine(tree, path)
    exec(compile(tree, path, "exec", dont_inherit=True), vars(module))
    return module


def _refuse_own_engine(tree: ast.Module, path: Path) -> None:
    """A script that starts Scrapy as it is loaded would crawl once in each parser, and at no pace of ours."""
    for statement in tree.body:
        calls = ast.walk(statement) if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr) else ()
        for call in calls:
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(("CrawlerProcess", "CrawlerRunner")):
                raise UsageError(
                    f'{path.name} starts Scrapy itself, at line {call.lineno}: put that under if __name__ == "__main__"'
                )


def _spider_class(module: ModuleType, wanted: str, path: Path) -> type:
    found = [
        each
        for each in dict.fromkeys(filter(is_spider_class, vars(module).values()))
        if each.__module__ == module.__name__
    ]
    if wanted:
        chosen = [each for each in found if wanted in (each.__name__, vars(each).get("name"))]
    else:
        chosen = [each for each in found if not any(each in other.__mro__[1:] for other in found)]
    if len(chosen) == 1:
        spider_class: type = chosen[0]
        return spider_class
    if not found:
        raise UsageError(f"{path.name} holds no subclass of crawler.Spider or scrapy.Spider")
    names = ", ".join(each.__name__ for each in found)
    raise UsageError(f"{path.name} holds {names}: name one, as in --spider {path.name}:{found[-1].__name__}")
