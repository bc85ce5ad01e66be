"""A small crawler for examples/jobs.yaml. It needs only the standard library."""

import os
import re
import sqlite3
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener


def crawl(folder: str) -> str:
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    site = f"http://127.0.0.1:{server.server_port}/"

    titles: dict[str, str] = {}
    frontier = [urljoin(site, "index.html")]
    while frontier:
        url = frontier.pop()
        if url.startswith(site) and url.removeprefix(site) not in titles:
            page = build_opener(ProxyHandler({})).open(url).read().decode()
            titles[url.removeprefix(site)] = re.findall("<title>(.*?)</title>", page)[0]
            frontier += [urljoin(url, link) for link in re.findall('href="(.*?)"', page)]

    data = Path(os.environ["DATA"])
    data.mkdir(parents=True, exist_ok=True)
    with sqlite3.connect(data / "index.db") as index:
        index.execute("CREATE TABLE IF NOT EXISTS pages (path TEXT PRIMARY KEY, title TEXT)")
        index.executemany("REPLACE INTO pages VALUES (?, ?)", titles.items())
    return f"Indexed {len(titles)} pages: {', '.join(titles.values())}"
