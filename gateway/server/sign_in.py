"""The page that a browser shows in place of the records, when the admin token is missing or wrong."""

import base64
import hashlib
import html
import re

from aiohttp import web

from gateway.wire.failures import Failure
from gateway.wire.headers import with_content_type

# A link would drop the address's fragment, which names the view. A reload keeps it, and asks for the password again.
_SCRIPT = 'document.querySelector("button").onclick = () => location.reload();'
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,"><title>{title} · Quorum</title>
<body style="max-width: 34rem; margin: 15vh auto; padding: 0 1rem; font: 16px/1.5 system-ui, sans-serif">
<h1 style="font-size: 1.4rem">{title}</h1><p>{advice}</p>
<button style="font: inherit; padding: .3rem 1rem">Try again</button><script>{script}</script></html>
"""
_DIGEST = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
_POLICY = f"default-src 'none'; script-src 'sha256-{_DIGEST}'; style-src 'unsafe-inline'; img-src data:"
_HOW_TO_SIGN_IN = (
    "When the browser asks, give any name, and the admin token as the password. "
    "It is `admin_token` in the gateway's settings, or `QUORUM_ADMIN_TOKEN`."
)


def refusal_page(failure: Failure, *, has_tried: bool) -> web.Response:
    if failure.status == 401:
        title, advice = "The admin token was refused" if has_tried else "Sign in with the admin token", _HOW_TO_SIGN_IN
    else:
        title, advice = "This gateway has no admin token yet", failure.as_json()["error"]["message"]
    page = _PAGE.format(title=title, advice=re.sub("`(.+?)`", r"<code>\1</code>", html.escape(advice)), script=_SCRIPT)
    headers = [*failure.headers, ("Content-Security-Policy", _POLICY), ("Cache-Control", "no-store")]
    headers = with_content_type(headers, "text/html; charset=utf-8")
    return web.Response(body=page.encode(), status=failure.status, headers=headers)
