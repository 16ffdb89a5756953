"""Serves one request of the machine that has dialled this one."""

import json
import os
import time
from contextlib import closing

from rsup.supervisor.hosts import answer, cache, translate
from rsup.supervisor.hosts.records import Ask, Item, Malformed
from rsup.supervisor.hosts.stream import Stream
from rsup.supervisor.requests import table
from rsup.supervisor.requests.context import Context, user_in
from rsup.supervisor.store.db import Store
from rsup.supervisor.store.hosts import Host
from rsup.supervisor.store.peers import USER


def serve(store: Store, host: Host, stream: Stream) -> None:
    if not isinstance(ask := stream.next(answer.PATIENCE), Ask):
        raise Malformed("the other side asked for nothing")
    if ask.sender_id == USER:
        caller = user_in(store, os.getcwd())
    else:
        with store.writing(durable=False):
            caller = cache.row(store, host.name, ask.sender_id, ask.sender)._replace(role="agent")
    arguments = translate.shifted(json.loads(ask.body), time.time())
    with closing(table.serve(Context(store, caller, os.getcwd(), hangup=0), ask.op, arguments)) as items:
        for item in items:
            stream.send(Item(json.dumps(translate.shifted(item, -time.time())).encode()))
            stream.flush(answer.PATIENCE)
