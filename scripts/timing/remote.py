"""One person's kept-alive connection to a real server on loopback."""

import http.client
import time

from werkzeug.test import Client
from werkzeug.wrappers import Request, Response


class Remote:
    """`client` is Werkzeug's. Only the time on the wire is counted, and `trips` keeps it for each request."""

    def __init__(self, port, **headers):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self.headers, self.trips, self.used = headers, [], 0.0
        self.client = Client(self._forward, use_cookies=False)

    def _forward(self, environ, start_response):
        request = Request(environ)
        headers = self.headers | ({"Content-Type": request.content_type} if request.content_type else {})
        path, body = request.full_path.removesuffix("?"), request.get_data() or None
        if time.perf_counter() - self.used > 10:  # the server will have hung up
            self.connection.close()
            self.connection.connect()
        began = time.perf_counter()
        self.connection.request(request.method, path, body, headers)
        reply = self.connection.getresponse()
        content = reply.read()
        self.used = time.perf_counter()
        self.trips.append(self.used - began)
        return Response(content, reply.status, reply.getheaders())(environ, start_response)

    def time(self, method, url, **options):
        self.reply = self.client.open(url, method=method, **options)
        assert self.reply.status_code < 400, f"{method} {url}: {self.reply.status} {self.reply.text[:2000]}"
        return self.trips[-1]

    def time_if_there(self, url):
        """None for a page about something that this installation lacks, such as single sign-on."""
        reply = self.client.get(url)
        assert reply.status_code < 500, f"{url}: {reply.status}"
        return self.trips[-1] if reply.status_code < 400 else None

    def close(self):
        self.connection.close()
