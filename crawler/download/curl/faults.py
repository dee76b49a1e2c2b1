"""What libcurl's errors mean, for a transfer that got no response."""

import errno
import socket

import pycurl

from crawler.download.curl.route import Route
from crawler.download.transfer import FetchError
from crawler.reasons import Fault

_E_WEIRD_SERVER_REPLY = 8
_E_PROXY = 97
_E_TOO_LARGE = 100
_TCPI_BYTES_RECEIVED = slice(128, 136)

_FAULTS = {
    pycurl.E_UNSUPPORTED_PROTOCOL: Fault.BAD_RESPONSE,  # What libcurl calls a reply without a status line.
    pycurl.E_URL_MALFORMAT: Fault.BAD_REQUEST,
    pycurl.E_COULDNT_RESOLVE_HOST: Fault.DNS,
    pycurl.E_COULDNT_CONNECT: Fault.CONNECT,
    pycurl.E_OPERATION_TIMEDOUT: Fault.TIMEOUT,
    pycurl.E_SSL_CONNECT_ERROR: Fault.TLS,
    pycurl.E_PEER_FAILED_VERIFICATION: Fault.CERTIFICATE,
    pycurl.E_SSL_CACERT_BADFILE: Fault.CERTIFICATE,
    pycurl.E_BAD_CONTENT_ENCODING: Fault.BAD_RESPONSE,
}

_SOCKS_REPLIES = {20: 1, 23: 2, 22: 3, 21: 4, 19: 5, 24: 6, 18: 7, 17: 8}
"""From `CURLproxycode` back to the reply of RFC 1928."""


def explain(handle: pycurl.Curl, code: int, message: str, route: Route, connected: bool) -> FetchError:
    """`connected` says that the way to the site was open, tunnel and TLS included."""
    fault = _FAULTS.get(code, Fault.DROPPED)
    message = message or "the connection closed inside the head"
    if refused_the_head(code, message):
        fault = Fault.BAD_RESPONSE
    if route.proxy is None or connected or fault is Fault.BAD_REQUEST:
        return FetchError(fault, message)
    if route.proxy.socks:
        if code == _E_PROXY and (reply := _SOCKS_REPLIES.get(handle.getinfo(pycurl.PROXY_ERROR))):
            return route.socks_refused(reply)
        tunnelled = fault in (Fault.TLS, Fault.CERTIFICATE)
    else:
        status = handle.getinfo(pycurl.HTTP_CONNECTCODE)
        if status >= 300:
            return route.tunnel_refused(status)
        tunnelled = status >= 200
    return FetchError(fault, message) if tunnelled else route.unreachable(fault, message)


def refused_the_head(code: int, message: str) -> bool:
    return code in (_E_WEIRD_SERVER_REPLY, _E_TOO_LARGE) or "too large" in message.lower()


def is_connected(descriptor: int) -> bool:
    try:
        with socket.fromfd(descriptor, socket.AF_INET6, socket.SOCK_STREAM) as copy:
            copy.getpeername()
    except OSError as error:
        return error.errno == errno.EMFILE  # In doubt, the request keeps its time.
    return True


def has_answered(connection: socket.socket) -> bool:
    """Whether a SOCKS proxy has said anything, which libcurl does not tell. Off Linux, whether it accepted."""
    try:
        connection.getpeername()
        if not hasattr(socket, "TCP_INFO"):
            return True
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCPI_BYTES_RECEIVED.stop)
    except OSError:
        return False
    return len(info) < _TCPI_BYTES_RECEIVED.stop or any(info[_TCPI_BYTES_RECEIVED])
