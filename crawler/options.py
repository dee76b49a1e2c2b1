"""The options of a crawl.

An option is declared once, as a field of `CrawlOptions` with an `Option` in its annotation. That gives its flag,
setting, Python keyword, API field, form field and line in the reference.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from crawler.settings import MAX_PAGE_BYTES, Count, Positive, Rate

Wording = tuple[str, str]
"""In English, and in Simplified Chinese."""


class ValueKind(Struct, frozen=True):
    """How people write an option's value."""

    metavar: str | None
    """None for a switch. A FILE is read on the user's machine, and the admin page does not offer it."""
    parser: str
    """A function of `crawler.inputs.values`, or `module:function`, imported when first needed.

    It takes one value as written, and returns it as stored or raises `ValueError` with what would do.
    """
    choices: tuple[tuple[str, Wording], ...] = ()


def choice(**labels: Wording) -> ValueKind:
    return ValueKind("|".join(labels), "word", tuple(labels.items()))


SWITCH = ValueKind(None, "switch")
NUMBER = ValueKind("N", "number")
LIMIT = ValueKind("N", "limit")
RATE = ValueKind("N|unlimited", "limit")
SIZE = ValueKind("SIZE", "size")
TIME = ValueKind("TIME", "duration")
PATTERN = ValueKind("PATTERN", "text")

DEFAULT_ADDRESS_RATE = 20

CRAWLING = ("crawl", "seed")
FETCHING = (*CRAWLING, "check")
PARSING = (*CRAWLING, "reparse")
SCRAPING = (*PARSING, "try")
WATCHING = (*CRAWLING, "recrawl")


class Option(Struct, frozen=True):
    """One way to set a field of `CrawlOptions`. It repeats, and adds up, if the field starts as `()` or `{}`."""

    kind: ValueKind
    label: Wording
    help: Wording
    commands: tuple[str, ...] = FETCHING
    """Those that take its flag. A preset, such as `demo`, takes the flags of `crawl`."""
    name: str = ""
    """With `-` for `_`, the flag. By default the field's name."""
    short: str = ""
    """A flag of one letter."""
    default: str = ""
    """In words, where the field's own default would not do for the help."""
    secret: bool = False
    """Whether its value must never be shown."""
    field: str = ""
    repeats: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def reads_file(self) -> bool:
        return self.kind.metavar == "FILE"


# fmt: off
class CrawlOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """What one crawl does. It is stored with the crawl, so it holds no code, and names no file but a spider's."""

    # What is followed
    scope: Annotated[Literal["prefix", "host", "domain", "any"], Option(
        choice(prefix=("Only the seed's folder", "仅起始网址所在目录"), host=("The same site", "同一网站"),
               domain=("The site and its subdomains", "网站及其子域名"), any=("Any site", "任意网站")),
        ("Scope", "范围"), ("How far from its seeds the crawl goes.", "从起始网址出发能走多远。"))] = "host"
    include: Annotated[tuple[str, ...], Option(PATTERN, ("Only URLs that contain", "只抓取包含以下内容的网址"), (
        "Follow only links that match: text in the URL, with * and a last $, or re:REGEX.",
        "只跟随匹配的链接：网址中的文字，可用 * 和末尾的 $，或写成 re:正则表达式。"))] = ()
    exclude: Annotated[tuple[str, ...], Option(PATTERN, ("Skip URLs that contain", "跳过包含以下内容的网址"), (
        "Skip URLs that match.", "跳过匹配的网址。"))] = ()
    not_a_trap: Annotated[tuple[str, ...], Option(PATTERN, ("Never take for a trap", "不视为陷阱的网址"), (
        "Never take URLs that match for a trap, or for a page that says it was not found.",
        "匹配的网址不会被当作陷阱或“页面不存在”的提示页。"))] = ()
    depth: Annotated[Count | None, Option(LIMIT, ("Depth", "深度"), (
        "Most links between a seed and a page.", "距起始网址的链接层数。"))] = None
    max_pages: Annotated[Positive | None, Option(LIMIT, ("Most pages", "页面上限"), (
        "Most pages in the crawl.", "整个任务最多抓取的页面数。"))] = None
    max_pages_per_host: Annotated[Positive | None, Option(LIMIT, ("Most pages a host", "每个主机的页面上限"), (
        "Most pages from one host.", "每个主机最多抓取的页面数。"))] = None
    until_address: Annotated[bool, Option(SWITCH, ("Stop at a site's address", "找到邮箱即停止"), (
        "With --focus contacts: once a site has given an address, fetch only its contact and about pages.",
        "优先抓取联系页面时：网站给出邮箱后，只再抓取其联系和简介页面。"), CRAWLING)] = False

    # Pace and patience
    rate: Annotated[Rate, Option(RATE, ("Requests a second", "每秒请求数"), (
        "Requests a second to one host.", "针对每个主机，请勿过快。"))] = 2.0
    rate_per_address: Annotated[Rate | Literal["default"], Option(
        RATE, ("Requests a second to one server", "对每台服务器的每秒请求数"), (
        "Requests a second to one IP address, whatever its names. Never below the rate for one host.",
        "针对每个 IP 地址，不论它有多少域名；不会低于单个主机的速率。"),
        default=f"{DEFAULT_ADDRESS_RATE}; none under --rate unlimited")] = "default"
    per_host: Annotated[int, Meta(ge=1, le=256), Option(NUMBER, ("Requests in flight", "并发请求数"), (
        "Requests in flight to one host.", "对每个主机同时进行的请求数。"))] = 2
    timeout: Annotated[float, Meta(gt=0, le=900), Option(ValueKind("SECONDS", "number"), ("Timeout", "超时"), (
        "Deadline for a whole fetch.", "一次下载最多可用的秒数。"))] = 30.0
    retries: Annotated[int, Meta(ge=0, le=20), Option(NUMBER, ("Retries", "重试次数"), (
        "Further tries after a transient fault.", "遇到暂时性故障后再试几次。"))] = 3
    patience: Annotated[Annotated[float, Meta(ge=0)] | Literal["unlimited"] | None, Option(
        ValueKind("TIME", "patience"), ("Patience", "等待时限"), (
        "How long to wait for a site that worked and then stopped, once nothing else is left to do.",
        "没有其他事可做时，对中途停止响应的网站最多等待多久。"),
        (*FETCHING, "recrawl"), default="10m; 24h in the service")] = None
    max_time: Annotated[Annotated[float, Meta(gt=0)] | None, Option(TIME, ("Most time", "最长运行时间"), (
        "Stop after so long, with the rest pending. Each start or resume has this time anew.",
        "运行这么久后停止，其余网址保持待抓取。每次启动或继续都重新计时。"), (*FETCHING, "recrawl"))] = None

    # What is fetched
    max_size: Annotated[int, Meta(ge=1, le=MAX_PAGE_BYTES), Option(SIZE, ("Largest page", "页面大小上限"), (
        "Largest page, packed or unpacked.", "解压前后都不得超过此大小。"), default="10MiB")] = 10 * 2**20
    sitemaps: Annotated[bool, Option(SWITCH, ("Read sitemaps", "读取站点地图"), (
        "Also read the sitemaps that robots.txt names, else /sitemap.xml.",
        "同时读取 robots.txt 列出的站点地图，没有则读取 /sitemap.xml。"))] = False
    ignore_robots: Annotated[bool, Option(SWITCH, ("Ignore robots.txt", "忽略 robots.txt"), (
        "Do not obey robots.txt. For your own site only.", "不遵守 robots.txt，仅限用于自己的网站。"))] = False
    media: Annotated[bool, Option(SWITCH, ("Fetch media and documents", "抓取媒体和文档"), (
        "Also fetch links to images, video, documents and archives.",
        "同时抓取图片、视频、文档和压缩包。"), CRAWLING)] = False
    documents: Annotated[bool, Option(SWITCH, ("Read documents", "读取文档"), (
        "Store PDF, Word and Excel files, and read them like pages.",
        "保存 PDF、Word 和 Excel 文件，并像网页一样读取。"), CRAWLING)] = False
    assets: Annotated[bool, Option(SWITCH, ("Keep images, styles and scripts", "保存图片、样式和脚本"), (
        "Keep the images, styles, scripts and fonts that pages need, so that a WARC export replays.",
        "保存页面所需的图片、样式、脚本和字体，使导出的 WARC 可以回放。"), CRAWLING)] = False
    render: Annotated[tuple[str, ...], Option(
        ValueKind("auto|HOST-PATTERN", "host_pattern"), ("Load in a browser", "用浏览器加载"), (
        "Load these hosts' pages in Chromium, or with `auto` any page that is empty until its scripts run.",
        "用 Chromium 加载这些主机的页面；填 auto 则加载所有须运行脚本才有内容的页面。"), (*FETCHING, "try"))] = ()

    # What is read from a page
    keywords: Annotated[tuple[str, ...], Option(ValueKind("TEXT", "keyword"), ("Keywords", "关键词"), (
        "A word or phrase to count on each page.", "统计它在各页面中的出现次数。"), PARSING, name="keyword",
    ), Option(ValueKind("FILE", "keywords_file"), ("Keywords file", "关键词文件"), (
        "Keywords, one a line.", "每行一个关键词。"), PARSING, name="keywords_file")] = ()
    focus: Annotated[Literal["contacts", "keywords"] | None, Option(
        choice(contacts=("Contact pages", "联系页面"), keywords=("Pages about the keywords", "与关键词相关的页面")),
        ("Fetch first", "优先抓取"), (
        "Which links to fetch first.", "默认先抓取层级最浅的页面。"), CRAWLING)] = None
    text: Annotated[Literal["all", "main"], Option(
        choice(all=("All the text", "全部文字"), main=("The main text", "仅正文")), ("Count in", "统计范围"), (
        "Where words and keywords are counted.", "在哪些文字中统计词频和关键词。"), PARSING)] = "all"
    content: Annotated[str, Option(
        ValueKind("RULE", "crawler.parse.article.content_rule:checked"), ("Main text is in", "正文位置"), (
        "Where the main text is, by css:SELECTOR or xpath:EXPRESSION, in place of the guess.",
        "用 css:选择器 或 xpath:表达式 指明正文所在，替代自动判断。"), PARSING)] = ""
    item: Annotated[str, Option(ValueKind("RULE", "text"), ("Item rule", "记录规则"), (
        "Each match is a row of `items`, and fields are read inside it.",
        "每处匹配生成 items 表的一行，字段在其内部读取。"), SCRAPING)] = ""
    fields: Annotated[dict[str, str], Option(ValueKind("NAME[:TYPE]=RULE", "fields"), ("Fields", "自定义字段"), (
        "A column of your own, by css:, xpath: or json:. Types: text, number, url, date, list.",
        "自定义一列，规则以 css:、xpath: 或 json: 开头。类型：text、number、url、date、list。"),
        SCRAPING, name="field")] = {}
    user_words: Annotated[tuple[str, ...], Option(ValueKind("FILE", "dictionary"), ("Dictionary", "自定义词典"), (
        "Chinese words to keep whole, one a line.", "不应拆分的中文词语，每行一个。"), PARSING, name="dictionary")] = ()
    stop_words: Annotated[tuple[str, ...] | None, Option(ValueKind("FILE", "lines"), ("Stop words", "停用词"), (
        "Words not to count, in place of the built-in list.", "不计入词频的词语，替代内置列表。"), PARSING)] = None

    # Spiders
    spider_file: Annotated[str, Option(ValueKind("FILE", "crawler.inputs.scraping:spider_file"), (
        "Spider file", "爬虫文件"), (
        "Python code that says what is followed and kept: a crawler.Spider or a Scrapy spider.",
        "决定跟随和保留什么的 Python 代码：crawler.Spider 或 Scrapy 爬虫。"), SCRAPING, name="spider")] = ""
    spider: Annotated[str, Option(ValueKind("NAME", "crawler.inputs.scraping:spider_name"), (
        "Deployed spider", "已部署的爬虫"), (
        "A spider that is deployed beside the settings file, as NAME.py.",
        "已部署在设置文件旁的爬虫，文件名为 名称.py。"), CRAWLING, name="spider_name")] = ""
    spider_args: Annotated[dict[str, str], Option(ValueKind("NAME=VALUE", "crawler.inputs.scraping:spider_args"), (
        "Spider's arguments", "爬虫参数"), (
        "An argument for the spider.", "传给爬虫的参数。"), SCRAPING, name="spider_arg", short="-a", secret=True)] = {}
    spider_digest: str = ""
    domains: tuple[str, ...] = ()
    """A Scrapy spider's `allowed_domains`, which narrow the scope."""

    # Keeping watch
    check_links: Annotated[Literal["all", "site"] | None, Option(
        choice(all=("All", "全部链接"), site=("Only those within the site", "仅站内链接")),
        ("Check links", "检查链接"), (
        "Make it a link check, as `crawler check` does, in place of counting words and finding addresses.",
        "检查链接、图片、脚本、样式和锚点，不再统计词频和查找邮箱。"), CRAWLING)] = None
    max_new_pages: Annotated[Positive | None, Option(LIMIT, ("New pages a round", "每轮新页面上限"), (
        "Most pages that each recrawl adds, whatever --max-pages and --max-pages-per-host say.",
        "每次重新抓取最多新增的页面数，不受页面上限的限制。"), WATCHING)] = None
    keep_rounds: Annotated[int, Meta(ge=0, le=10_000), Option(NUMBER, ("Rounds to keep", "保留的轮数"), (
        "How many earlier recrawls that found changes stay in the table `history`.",
        "变更历史中保留多少次发现过变更的重新抓取。"), WATCHING)] = 30
    ignore_lastmod: Annotated[bool, Option(SWITCH, ("Ignore sitemaps' dates", "忽略站点地图中的日期"), (
        "Have a recrawl visit also the pages that an honest sitemap says are unchanged.",
        "即使可信的站点地图表明页面未变，重新抓取时也照常访问。"), WATCHING)] = False
    webhook: Annotated[str, Option(ValueKind("URL", "crawler.inputs.webhooks:url"), ("Webhook", "Webhook 网址"), (
        "Is sent a POST of JSON when the crawl finishes, stops or finds changes.",
        "任务完成、停止或发现变更时，向它 POST 一段 JSON。"), WATCHING, secret=True)] = ""
    webhook_secret: Annotated[str, Option(
        ValueKind("KEY", "crawler.inputs.webhooks:secret"), ("Webhook's key", "Webhook 签名密钥"), (
        "Signs what the webhook is sent.", "用于给发往 Webhook 的内容签名。"), WATCHING, secret=True)] = ""

    # The network
    ca_pem: Annotated[str, Option(ValueKind("FILE", "certificates"), ("Certificate authority", "证书颁发机构"), (
        "One more certificate authority to trust.", "额外信任的证书颁发机构。"),
        (*FETCHING, "try"), name="ca_file")] = ""
    allow_network: Annotated[tuple[str, ...], Option(
        ValueKind("CIDR", "network"), ("Private networks to allow", "允许访问的内网网段"), (
        "A private network that may be fetched from.", "未列出的内网地址一律拒绝访问。"),
        (*WATCHING, "check", "try"))] = ()
    typed_endpoints: tuple[tuple[str, int], ...] = ()
    # fmt: on

    def patience_s(self, embedded: bool) -> float:
        if self.patience is None:
            return 600.0 if embedded else 86400.0
        return float("inf") if self.patience == "unlimited" else self.patience

    def changed(self, changes: dict[str, Any], reset: tuple[str, ...] = ()) -> "CrawlOptions":
        """Lists and fields add to what is there, unless `reset` names them; any other value replaces the old."""
        values = {name: value for name, value in msgspec.structs.asdict(self).items() if name not in reset}
        given = msgspec.convert(changes, CrawlOptions)
        for name in changes:
            value = getattr(given, name)
            if getattr(DEFAULTS, name) == () and name != "domains":
                value = tuple(dict.fromkeys((*values.get(name, ()), *value)))
            elif isinstance(value, dict):
                value = values.get(name, {}) | value
            values[name] = value
        return CrawlOptions(**values)


DEFAULTS = CrawlOptions()


def _of_field(option: Option, field: str) -> Option:
    default = getattr(DEFAULTS, field)
    in_words = f"{default:g}" if type(default) in (int, float) else default if isinstance(default, str) else ""
    filled = {"name": option.name or field, "default": option.default or in_words, "repeats": default in ((), {})}
    return msgspec.structs.replace(option, field=field, **filled)


OPTIONS = (
    *(
        _of_field(each, field)
        for field, annotation in CrawlOptions.__annotations__.items()
        for each in getattr(annotation, "__metadata__", ())
        if isinstance(each, Option)
    ),
    # Proxies join a pool, which all the crawls in a store share, so they are no field of one crawl.
    Option(
        ValueKind("URL", "check_proxy"),
        ("Proxies", "代理"),
        ("Go through this http, https or socks5 proxy.", "经由此 http、https 或 socks5 代理访问。"),
        name="proxy",
        secret=True,
        field="proxies",
        repeats=True,
    ),
)

BY_NAME = {option.name: option for option in OPTIONS}
BY_NAME |= {"keywords": BY_NAME["keyword"], "fields": BY_NAME["field"], "proxies": BY_NAME["proxy"]}


def options_of(command: str) -> list[Option]:
    return [option for option in OPTIONS if command in option.commands]
