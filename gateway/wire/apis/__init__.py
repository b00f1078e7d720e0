"""The APIs that are verified. A new one is a module that implements `base.Api`, and a line here."""

from gateway.wire.apis.base import Api
from gateway.wire.apis.chat import CHAT
from gateway.wire.apis.messages.api import MESSAGES
from gateway.wire.apis.responses import RESPONSES

_APIS: list[Api] = [CHAT, RESPONSES, MESSAGES]

BY_ROUTE = {api.route: api for api in _APIS}
