"""A small SOAP service for this example, on a free loopback port. Ctrl-C stops it."""

import contextlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = """<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><Order xmlns="urn:shop">
<Customer>Byrne &amp; Ito</Customer>{lines}</Order></s:Body></s:Envelope>"""
LINE = '<Line sku="{}"><Quantity>{}</Quantity><Price>{}</Price></Line>'


class Orders(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        lines = [("A-1", 2, "19.90"), ("B-7", 1, "5.00")] if b">0041<" in request else [("C-3", 12, "0.35")]
        body = ANSWER.format(lines="".join(LINE.format(*line) for line in lines)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/xml; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Orders) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
