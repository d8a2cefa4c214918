"""OTLP over HTTP, and the verdict route."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
from aiohttp import web
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]

from agenttop.sources.feeds.batch import Sender
from agenttop.sources.receiver.intake import (
    OFFER_EVERY_S,
    RETRY_AFTER_S,
    Intake,
    OtlpSignal,
    Refusal,
    metrics_discarded,
)
from agenttop.sources.receiver.listening import HostPort, listen

PROTOCOL = "OTLP/HTTP"
_JSON = "application/json"
_PROTOBUF = "application/x-protobuf"
_GRACE_S = 1.0
_BODY_TIMEOUT_S = 60
_VERDICT_THREADS = 32
# Bodies that wait in memory, as a multiple of the largest allowed.
_BACKLOG_REQUESTS = 4
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(RETRY_AFTER_S)}}

# With no handler at all, Python would print each malformed request over the screen.
_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())


class HttpServer:
    def __init__(self, where: HostPort, intake: Intake) -> None:
        self._intake = intake
        self._backlog_bytes = 0
        self._socket = listen(where, PROTOCOL)
        self.address = where._replace(port=self._socket.getsockname()[1])
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        # Decoding holds the interpreter lock, so a second at once would only starve the screen.
        self._decoding = asyncio.Lock()
        # Verdicts have their own threads, so that none waits behind exports.
        self._askers = ThreadPoolExecutor(_VERDICT_THREADS, "verdict")
        self._thread = threading.Thread(target=self._run, name=PROTOCOL, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(3 * _GRACE_S)
        self._askers.shutdown(wait=False, cancel_futures=True)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        app = web.Application(middlewares=[self._guard])
        app.router.add_post("/v1/traces", partial(self._export, OtlpSignal.TRACES))
        app.router.add_post("/v1/logs", partial(self._export, OtlpSignal.LOGS))
        app.router.add_post("/v1/metrics", _export_metrics)
        app.router.add_get("/v1/verdict/{trace_id}", self._verdict)
        # Bodies are decompressed by the intake, within a limit.
        runner = web.AppRunner(app, access_log=None, logger=_log, auto_decompress=False, shutdown_timeout=_GRACE_S)
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket, backlog=1024).start()
            await self._stopping.wait()
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            self._intake.authorize(request.headers.get("Authorization", ""))
            if request.method == "POST" and request.match_info.http_exception:
                raise self._intake.rejected(request.match_info.http_exception.status, "post spans to /v1/traces")
            return await handler(request)
        except Refusal as refusal:
            response = _answer(request, Status(message=str(refusal)), refusal.http_status)
            response.headers.update(_HEADERS.get(refusal.http_status, {}))
            return response

    async def _export(self, signal: OtlpSignal, request: web.Request) -> web.Response:
        if request.content_type not in (_JSON, _PROTOBUF):
            raise self._intake.rejected(415, f"the content type must be {_PROTOBUF} or {_JSON}")
        encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
        body = bytearray()
        try:
            await self._read(request, body)
            async with self._decoding:
                export = await asyncio.to_thread(
                    self._intake.check,
                    signal,
                    bytes(body),
                    request.remote or "",
                    request.content_type == _JSON,
                    encoding,
                )
            # A sender that has to wait holds neither the lock nor a thread, so it holds up no other.
            while not await asyncio.to_thread(self._intake.offer, export):
                await asyncio.sleep(OFFER_EVERY_S)
        finally:
            self._backlog_bytes -= len(body)
        return _answer(request, export.response)

    async def _read(self, request: web.Request, body: bytearray) -> None:
        self._intake.check_size(request.content_length or 0)
        try:
            async with asyncio.timeout(_BODY_TIMEOUT_S):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._backlog_bytes += len(chunk)
                    self._intake.check_size(len(body))
                    if self._backlog_bytes > _BACKLOG_REQUESTS * self._intake.max_bytes:
                        raise self._intake.busy(Sender(host=request.remote or ""))
        except TimeoutError:
            raise self._intake.rejected(408, f"the body did not arrive within {_BODY_TIMEOUT_S} s") from None

    async def _verdict(self, request: web.Request) -> web.Response:
        verdict = await self._loop.run_in_executor(self._askers, self._intake.verdict, request.match_info["trace_id"])
        return web.Response(
            body=msgspec.json.encode(verdict), content_type=_JSON, headers={"Cache-Control": "no-store"}
        )


async def _export_metrics(request: web.Request) -> web.Response:
    return _answer(request, metrics_discarded())


def _answer(request: web.Request, message: Message, status: int = 200) -> web.Response:
    if request.content_type == _PROTOBUF:
        return web.Response(status=status, body=message.SerializeToString(), content_type=_PROTOBUF)
    return web.Response(status=status, body=MessageToJson(message, indent=None).encode(), content_type=_JSON)
