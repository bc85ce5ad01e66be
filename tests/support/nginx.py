"""A real nginx on loopback."""

import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.waiting import wait_for

_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
  server {{
    listen 127.0.0.1:{port};
    location / {{ return 404; }}
    {location}
  }}
}}
"""


def start_nginx(folder, port, location):
    """Start nginx with one `location`. Close the result, or use it in `with`, to end it."""
    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("nginx is not installed")
    (folder / "nginx.conf").write_text(_CONFIG.format(port=port, location=location))
    with ExitStack() as stack:
        command = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        wait_for((folder / "nginx.pid").exists)
        return stack.pop_all()
