"""Celery and Redis. A message is only a hint that work is due: the catalog holds the truth."""

import re
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from freshdex.catalog.states import Step
from freshdex.errors import UsageError
from freshdex.runners import scheduler
from freshdex.runners.outages import BrokerDown
from freshdex.runtime import Runtime, reveal
from freshdex.settings.root import Settings

MESSAGE_FORMAT = 1
TASK = "freshdex.{}"
_QUEUE_LENGTH = {Step.FETCH: 32, Step.PROCESS: 8, Step.INDEX: 2}
_SOCKET_SECONDS = 10


def redis_url(settings: Settings) -> str:
    if not (url := reveal(settings.redis_url)):
        raise UsageError(
            "This command needs Redis: set FRESHDEX_REDIS_URL, such as redis://localhost:6379/0. "
            "`freshdex ingest` does the same work without it."
        )
    with suppress(ValueError):  # whose message could quote the password
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and re.fullmatch(r"/?[0-9]*", parts.path):
            return url
    raise UsageError(
        "FRESHDEX_REDIS_URL must look like redis://:password@host:6379/0, with any / ? or # in "
        "the password percent-escaped."
    )


def queue_name(catalog_uuid: str, step: Step) -> str:
    """Two installations may share a Redis."""
    return f"freshdex.{catalog_uuid}.{step}"


def make_app(settings: Settings) -> Celery:
    url = redis_url(settings)
    app = Celery("freshdex", broker=url, set_as_current=False)
    if url.startswith("rediss:") and "ssl_" not in urlsplit(url).query:
        # Left to itself, Celery would accept any certificate.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            # With emulation on, a worker that holds a message dies when Redis restarts.
            "ack_emulation": False,
            "socket_timeout": _SOCKET_SECONDS,
            "socket_connect_timeout": _SOCKET_SECONDS,
        },
        task_ignore_result=True,
        task_publish_retry=False,
        task_time_limit=settings.step_seconds,
        # Late, so that a busy process reserves nothing that an idle one could have.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_proc_alive_timeout=60,
        worker_redirect_stdouts=False,
    )
    return app


class Broker:
    def __init__(self, runtime: Runtime, app: Celery | None = None) -> None:
        self._runtime = runtime
        self._app = app or make_app(runtime.settings)
        url = redis_url(runtime.settings)
        self._where = urlsplit(url).netloc.rpartition("@")[2]
        self._redis = redis.Redis.from_url(
            url, socket_timeout=_SOCKET_SECONDS, socket_connect_timeout=_SOCKET_SECONDS
        )

    def lengths(self) -> dict[Step, int]:
        pipeline = self._redis.pipeline(transaction=False)
        for step in scheduler.STEPS:
            pipeline.llen(self._queue(step))
        try:
            return dict(zip(scheduler.STEPS, pipeline.execute(), strict=True))
        except redis.RedisError as error:
            raise self._down(error) from None

    def top_up(self, *, unless_waiting: Step | None = None) -> set[Step]:
        """Send what is due, keeping every queue short. Returns the steps that got messages."""
        lengths = self.lengths()
        if unless_waiting and lengths[unless_waiting]:
            return set()
        # The same pages would be named again, so their queues are filled only once empty.
        room = {step: 0 if lengths[step] else _QUEUE_LENGTH[step] for step in lengths}
        room[Step.FETCH] = max(0, _QUEUE_LENGTH[Step.FETCH] - lengths[Step.FETCH])
        work = scheduler.due_work(self._runtime, room)
        try:
            for step, target in work:
                self._app.send_task(
                    TASK.format(step), (MESSAGE_FORMAT, target), queue=self._queue(step)
                )
        except (OperationalError, redis.RedisError) as error:
            raise self._down(error) from None
        return {step for step, _ in work}

    def close(self) -> None:
        with suppress(redis.RedisError):
            self._redis.close()
        self._app.close()

    def _queue(self, step: Step) -> str:
        return queue_name(self._runtime.catalog.uuid, step)

    def _down(self, error: Exception) -> BrokerDown:
        if isinstance(error, redis.AuthenticationError):
            return BrokerDown(f"Redis at {self._where} refused the password in FRESHDEX_REDIS_URL.")
        return BrokerDown(f"Cannot reach Redis at {self._where} ({type(error).__name__}).")
