"""Middleware for files whose address changes with their content."""

from collections.abc import Sequence

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

FOR_A_YEAR = "public, max-age=31536000, immutable"


class ImmutableFiles:
    """Lets browsers keep the files under some `folders`, and answers repeats from memory.

    It stands outside the compressing middleware, so that each file is compressed once.
    """

    def __init__(self, app: ASGIApp, folders: Sequence[str]) -> None:
        self._app, self._folders = app, tuple(f"/{folder}/" for folder in folders)
        self._kept: dict[tuple[str, bool], list[Message]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        plain = path.startswith(self._folders) and "/." not in path and "//" not in path
        if not (plain and scope.get("method") == "GET") or "range" in Headers(scope=scope):
            await self._app(scope, receive, send)
            return
        name = (path, "gzip" in Headers(scope=scope).get("accept-encoding", ""))
        if (messages := self._kept.get(name)) is None:
            messages = await self._fetch(scope, receive)
            if messages[0]["status"] == 200:
                MutableHeaders(scope=messages[0])["Cache-Control"] = FOR_A_YEAR
                self._kept[name] = messages
        for message in messages:  # copied, since outer middleware edits what it is sent
            await send({**message, "headers": list(message.get("headers", ()))})

    async def _fetch(self, scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self._app(scope, receive, keep)
        return messages
