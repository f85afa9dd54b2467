"""A service that misbehaves in the way that each request's path names."""

import os
import socket
import time
import urllib.request

OK = b"HTTP/1.1 200 OK\r\n"


def reply(client, body):
    client.sendall(OK + b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


def serve(client, path):
    if path == "/dies":
        print("giving up", flush=True)
        os._exit(3)
    elif path == "/hangs":
        time.sleep(60)
    elif path == "/endless":
        client.sendall(OK + b"\r\n")
        for _ in range(4096):
            client.sendall(b"x" * 65536)
    elif path == "/broken":
        client.sendall(b"good morning\r\n\r\n")
    elif path == "/short":
        client.sendall(OK + b"Content-Length: 10\r\n\r\nfine")
    elif path == "/not-gzip":
        client.sendall(OK + b"Content-Encoding: gzip\r\n\r\nfine")
    elif path in ("/elsewhere", "/circle", "/home"):
        place = {"/elsewhere": b"http://elsewhere.invalid/", "/circle": b"/circle", "/home": b"http://localhost:8000/"}
        client.sendall(b"HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: %b\r\n\r\n" % place[path])
    elif path.startswith("/call/"):
        reply(client, urllib.request.urlopen("http://localhost:" + path.removeprefix("/call/")).read())
    elif path == "/remember":
        was_there = os.path.exists("/tmp/seen")
        open("/tmp/seen", "w").close()
        reply(client, b"again" if was_there else b"first")
    else:
        reply(client, b"fine")


with socket.create_server(("127.0.0.1", 8000)) as server:
    while True:
        client, _ = server.accept()
        with client:
            request = client.recv(65536).split()
            try:
                if request:
                    serve(client, request[1].decode())
            except OSError as error:
                print(error, flush=True)
