"""Why a URL failed or was skipped, or a site gave no address. Each reason is declared once, here.

Code compares members, never words. A member's value is its code in stores, messages and exports, where users'
scripts rely on it, so a released value never changes. Its text and its advice may.
"""

from enum import StrEnum
from typing import Literal, Self

from crawler.options import Wording


class ReasonCode(StrEnum):
    """Declared as: code, the URL's state, the text in Chinese, advice in English and Chinese, and whether transient."""

    state: Literal["failed", "skipped", "fetched", "pending"]
    text: Wording
    advice: Wording
    transient: bool
    """Whether the same request might do better later."""

    def __new__(
        cls,
        code: str,
        state: Literal["failed", "skipped", "fetched", "pending"] = "failed",
        chinese: str = "",
        advice: str = "",
        chinese_advice: str = "",
        transient: bool = False,
    ) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.state, member.transient = code, state, transient
        member.text, member.advice = (code, chinese), (advice, chinese_advice)
        return member

    def of(self, particular: object) -> str:
        """The code with a status or a cause after it: `http 404`, `robots.txt unreachable: timeout`."""
        return f"{self}{' ' if isinstance(particular, int) else ': '}{particular}" if particular else self.value


TRANSIENT = True


# fmt: off
class Fault(ReasonCode):
    """Why a request gave no usable response."""

    TIMEOUT = ("timeout", "failed", "超时",
        "see --timeout", "可调高超时时间", TRANSIENT)
    TOO_LARGE = ("too large", "failed", "页面过大",
        "see --max-size", "可调高页面大小上限")
    DNS = ("host not found", "failed", "域名无法解析",
        "check the spelling of the name", "请检查域名是否拼写正确", TRANSIENT)
    CONNECT = ("could not connect", "failed", "无法连接",
        "`crawler recrawl --failed` tries again", "可稍后重试失败的网址", TRANSIENT)
    DROPPED = ("connection lost", "failed", "连接中断",
        "`crawler recrawl --failed` tries again", "可稍后重试失败的网址", TRANSIENT)
    CUT_BODY = ("body cut short", "failed", "响应不完整",
        "`crawler recrawl --failed` tries again", "可稍后重试失败的网址", TRANSIENT)
    BAD_RESPONSE = ("not an http response", "failed", "不是 HTTP 响应",
        "the server is broken, or is no web server", "服务器有故障，或不是网站服务器")
    TLS = ("tls handshake failed", "failed", "TLS 握手失败",
        "the site may speak only http", "该网站可能只支持 http", TRANSIENT)
    CERTIFICATE = ("tls certificate not trusted", "failed", "TLS 证书不受信任",
        "--ca-file adds a private authority", "如为私有证书，请添加其颁发机构")
    PRIVATE_ADDRESS = ("private address (see --allow-network)", "skipped", "内网地址（需先允许该网段）",
        "allow its network if it is yours", "如果是自己的内网，请允许该网段")
    BLOCKED = ("blocked", "failed", "被网站拦截",
        "the site turns robots away; ask its owner, or try a lower --rate later",
        "该网站拒绝爬虫访问；请联系站方，或稍后以更低速率重试", TRANSIENT)
    BAD_REQUEST = ("request could not be made", "failed", "无法发出请求",
        "check the URL, and the site's rule in the settings", "请检查网址，以及设置中该网站的规则")
    LOGIN = ("login failed", "failed", "登录失败",
        "check the site's session in the settings", "请检查设置中该网站的会话", TRANSIENT)
    PROXY = ("proxy failed", "failed", "代理出错",
        "see `crawler proxy list`", "请查看代理的健康状况")
    BROWSER = ("browser failed", "failed", "浏览器出错",
        "check that Chromium starts", "请检查 Chromium 能否启动", TRANSIENT)


class Reason(ReasonCode):
    """Any reason that is no fault of one request."""

    # From the site's answers
    HTTP = ("http", "failed", "HTTP",
        "the site answered with this status", "这是网站返回的状态码")
    NOT_FOUND_PAGE = ("page says not found", "failed", "页面提示不存在",
        "if it is a real page, --not-a-trap keeps it", "如确为正常页面，将它列为“不视为陷阱的网址”即可保留")
    DATA_NOT_LOADED = ("page data not loaded", "failed", "页面数据未能加载",
        "`crawler why` names the request that failed in the browser", "可查看该网址的详情，了解浏览器中哪个请求失败")
    BAD_REDIRECT = ("bad redirect", "failed", "跳转无效",
        "only the site can mend it", "只能由网站修复")
    REDIRECT_LOOP = ("redirect loop", "failed", "循环跳转",
        "the site may want a login", "该网站可能需要登录")
    TOO_MANY_REDIRECTS = ("too many redirects", "failed", "跳转次数过多",
        "only the site can mend it", "只能由网站修复")
    ROBOTS_UNREACHABLE = ("robots.txt unreachable", "failed", "无法获取 robots.txt",
        "nothing is fetched until it can be read", "读到 robots.txt 之前不会抓取该网站")
    HOST_GIVEN_UP = ("host given up", "failed", "已放弃该主机",
        "`crawler recrawl --failed` tries again", "可稍后重试失败的网址")
    DISALLOWED = ("disallowed by robots.txt", "skipped", "被 robots.txt 禁止",
        "on a site of your own, --ignore-robots fetches it", "如果是自己的网站，可选择忽略 robots.txt")

    # From reading a response
    BAD_PACKING = ("body could not be unpacked", "failed", "响应无法解压",
        "only the site can mend it", "只能由网站修复")
    PARSER_TIMED_OUT = ("parser timed out", "failed", "解析超时",
        "check any plug-in of yours", "如使用了插件，请检查插件")
    PARSER_CRASHED = ("parser crashed", "failed", "解析器崩溃",
        "check any plug-in of yours", "如使用了插件，请检查插件")
    PARSER_FAILED = ("parser failed", "failed", "解析失败",
        "check any plug-in of yours", "如使用了插件，请检查插件")
    DOCUMENT_SCANNED = ("scanned document", "failed", "扫描件",
        "it holds pictures and no text", "文档中只有图片，没有文字")
    DOCUMENT_LOCKED = ("document locked", "failed", "文档已加密",
        "it opens only with a password", "需要密码才能打开")
    DOCUMENT_DAMAGED = ("document damaged", "failed", "文档已损坏",
        "only the site can mend it", "只能由网站修复")

    # By the user's own options
    ADDRESS_FOUND = ("address already found", "skipped", "已找到邮箱",
        "--reset until-address fetches it", "取消“找到邮箱即停止”即可抓取")
    DEPTH_LIMIT = ("depth limit", "skipped", "超出深度上限",
        "raise --depth to fetch it", "调高深度即可抓取")
    PAGE_LIMIT = ("page limit", "skipped", "达到页面上限",
        "raise --max-pages to fetch it", "调高页面上限即可抓取")
    HOST_PAGE_LIMIT = ("host page limit", "skipped", "达到主机页面上限",
        "raise --max-pages-per-host to fetch it", "调高每个主机的页面上限即可抓取")
    ROUND_LIMIT = ("new page limit", "skipped", "达到本轮新页面上限",
        "the next recrawl takes it, or raise --max-new-pages", "下次重新抓取时会抓取，也可调高每轮新页面上限")
    EXCLUDED = ("excluded", "skipped", "已排除",
        "it matches an --exclude", "它符合一条跳过规则")
    FORGOTTEN = ("forgotten", "skipped", "已遗忘",
        "it holds an address or a number that `forget` keeps out", "它含有已用 forget 清除的地址或号码")
    NOT_INCLUDED = ("not included", "skipped", "不符合包含规则",
        "it matches no --include", "它不符合任何一条包含规则")
    MEDIA = ("media file", "skipped", "媒体文件",
        "add --media to fetch it, or --documents to read a document", "选择抓取媒体和文档，或读取文档")
    CANCELLED = ("cancelled", "skipped", "已取消",
        "`crawler resume` takes the crawl up again", "点击“继续”即可接着抓取")

    # Traps
    URL_TOO_LONG = ("trap: url too long", "skipped", "陷阱：网址过长",
        "give it as a seed to fetch it", "将它作为起始网址即可抓取")
    REPEATING_PATH = ("trap: repeating path", "skipped", "陷阱：路径重复",
        "--not-a-trap fetches it", "将它列为“不视为陷阱的网址”即可抓取")
    PATH_TOO_DEEP = ("trap: path too deep", "skipped", "陷阱：路径过深",
        "--not-a-trap fetches it", "将它列为“不视为陷阱的网址”即可抓取")
    GROWING_QUERY = ("trap: ever-growing query", "skipped", "陷阱：查询参数不断增长",
        "--not-a-trap fetches it", "将它列为“不视为陷阱的网址”即可抓取")
    NESTED_URL = ("trap: url nested in itself", "skipped", "陷阱：网址自我嵌套",
        "--not-a-trap fetches it", "将它列为“不视为陷阱的网址”即可抓取")
    NOTHING_NEW = ("trap: nothing new", "skipped", "陷阱：同类网址不再有新内容",
        "--not-a-trap with this pattern fetches it", "将此规则列为“不视为陷阱的网址”即可抓取")
    SESSION_COPY = ("trap: known page, new session id", "skipped", "陷阱：已有页面，仅会话标识不同",
        "--not-a-trap with this pattern fetches it", "将此规则列为“不视为陷阱的网址”即可抓取")

    # Links that give no page
    ACTS = ("link that acts", "skipped", "执行操作的链接",
        "an --include that matches fetches it", "用包含规则匹配它即可抓取")
    ADDRESS_LINK = ("link that hides an address", "skipped", "隐藏邮箱的链接",
        "its owner hid the address from robots", "网站不希望程序读取该邮箱")

    # Guesses of the crawler's that led nowhere
    NO_HTTPS = ("no https, tried http", "skipped", "没有 https，已改用 http",
        "the seed named no scheme", "起始网址未写明协议")
    TRIED_TWIN = ("host not found, tried its www twin", "skipped", "域名无法解析，已改试加上或去掉 www",
        "correct the name in your list", "请更正名单中的域名")
    TRIED_HOME_PAGE = ("dead link, tried the home page", "skipped", "链接已失效，已改用首页",
        "correct the link in your list", "请更正名单中的链接")
    NO_SITEMAP = ("no sitemap there", "skipped", "此处没有站点地图",
        "robots.txt named none, so this was a guess", "robots.txt 未列出站点地图，此网址只是猜测")

    # In a link check
    ONLY_CHECKED = ("only checked", "fetched", "仅检查了是否可用",
        "it answered, and a link check reads no more of it", "它有响应，链接检查不再读取其内容")
    MISSING_FRAGMENT = ("no such fragment", "failed", "锚点不存在",
        "if a script makes the id, use --render", "页面中没有这个 id；如由脚本生成，请用浏览器加载")
    NOT_A_URL = ("not a valid URL", "failed", "不是有效的网址",
        "mend the link on its page", "请在所在页面修正该链接")
    READ_IN_PART = ("read only in part", "fetched", "仅读取了一部分",
        "some of the page's links were not checked", "页面中有部分链接未被检查")
    MOVED = ("permanent redirect", "fetched", "永久跳转",
        "link to the new URL instead", "请改为链接到新网址")

    # Only in the table `sites`
    NOT_FETCHED_YET = ("not fetched yet", "pending", "尚未抓取",
        "the crawl has yet to reach it", "任务还没有抓到它")
    NO_ADDRESS_YET = ("no address found so far", "fetched", "暂未找到邮箱",
        "the crawl is not finished", "任务尚未完成")
    ADDRESS_HIDDEN = ("address hidden from robots", "fetched", "邮箱已对爬虫隐藏",
        "open the contact page to read it", "请打开联系页面查看")
    FORM_ONLY = ("contact form only", "fetched", "只有联系表单",
        "write through the form on the contact page", "请通过联系页面的表单联系")
    NEEDS_BROWSER = ("needs a browser", "fetched", "需要浏览器",
        "--render auto loads such pages", "可选择用浏览器加载")
    CONTACT_PAGE_DISALLOWED = ("contact page disallowed by robots.txt", "fetched", "联系页面被 robots.txt 禁止",
        "open the contact page by hand", "请手动打开联系页面")
    CONTACT_PAGE_ELSEWHERE = ("contact page out of scope", "fetched", "联系页面不在抓取范围内",
        "open it by hand, or widen --scope", "请手动打开，或扩大范围")
    CONTACT_PAGE_UNREAD = ("contact page not read", "fetched", "未能读取联系页面",
        "open the contact page by hand", "请手动打开联系页面")
    PARKED = ("parked domain", "fetched", "域名已停放",
        "the firm has moved or closed", "该企业已迁移或停业")
    SITE_AWAY = ("site away", "pending", "网站暂时无法访问",
        "the same command tries it again", "再次运行即可重试")
    NO_OWN_ADDRESS = ("no address to write to", "fetched", "没有可联系的邮箱",
        "those found are other people's, placeholders or unread", "找到的邮箱属于他人、只是示例或无人查看")
    NO_ADDRESS = ("no address found", "fetched", "未找到邮箱",
        "no page that was fetched holds one", "已抓取的页面中都没有邮箱")
# fmt: on


YIELD_TRAPS = (Reason.NOTHING_NEW, Reason.SESSION_COPY)
"""A URL that has one of these has the pattern of its trap as its detail."""

REASONS: dict[str, ReasonCode] = {each.value: each for each in (*Fault, *Reason)}


def reason_of(stored: str | None) -> ReasonCode | None:
    """The reason behind a stored code, which may have a particular after it."""
    stored = stored or ""
    return REASONS.get(stored) or REASONS.get(stored.partition(": ")[0].rstrip("0123456789 "))
