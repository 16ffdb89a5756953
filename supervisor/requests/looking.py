"""For the peer line, until it imports `peers`."""

from typing import Any

from rsup.supervisor.requests import peers

list_peers: Any = peers.list_peers
