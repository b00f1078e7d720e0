"""Serves the dashboard's page, scripts, styles and images."""

import asyncio
from pathlib import Path

from aiohttp import web

_STATIC = Path(__file__).with_name("static")
# `mimetypes` is not used, because on Windows it reads the registry, where `.js` is often plain text.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{name} 'none'" for name in ("base-uri", "form-action", "frame-ancestors")),
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Frame-Options": "DENY",
    # With `no-referrer`, a browser would post with `Origin: null`.
    "Referrer-Policy": "same-origin",
}


async def to_page(request: web.Request) -> web.Response:
    """The page's URLs are relative, so that a proxy can add a prefix. They resolve only without a trailing slash."""
    return web.Response(status=308, headers={"Location": "../dashboard"})


async def asset(request: web.Request) -> web.Response:
    file = _STATIC / request.match_info.get("name", "index.html")
    try:
        body = await asyncio.to_thread(file.read_bytes)
    except OSError as error:
        raise web.HTTPNotFound from error
    return web.Response(body=body, content_type=_TYPES[file.suffix], charset="utf-8", headers=_HEADERS)
