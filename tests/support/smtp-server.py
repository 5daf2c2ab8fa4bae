"""A loopback SMTP server for the alert tests.

Usage: smtp-server.py starttls|tls|none CERTIFICATE KEY [HABITS]

It prints its port, and then each message as one line of JSON. With TLS it demands a login.
HABITS is a JSON object: the seconds `greets_after`, `confirms_after` and `quits_after`, and
`logins`, the mechanisms to offer.
"""

import asyncio
import email
import email.policy
import json
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

USERNAMES = (b"rota", b"rota@example.com")
PASSWORD = b"smtp-password-of-the-tests"


class Handler:
    greylisted = False

    def __init__(self, habits):
        self.habits = habits

    async def auth_GSSAPI(self, server, arguments):
        return AuthResult(success=False, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone@"):
            return "550 5.1.1 No such user"
        if address.startswith("greylisted@") and not self.greylisted:
            self.greylisted = True
            return "451 4.7.1 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        received = {
            "recipients": envelope.rcpt_tos,
            "encrypted": server.transport.get_extra_info("ssl_object") is not None,
            "authenticated": bool(session.authenticated),
            "headers": {name.lower(): str(value) for name, value in message.items()},
            "text": message.get_content(),
        }
        print(json.dumps(received), flush=True)
        if "hangs@example.com" in envelope.rcpt_tos:
            await asyncio.sleep(60)
        if "hangs-up@example.com" in envelope.rcpt_tos:
            server.transport.abort()
        await asyncio.sleep(self.habits.get("confirms_after", 0))
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        await asyncio.sleep(self.habits.get("quits_after", 0))
        return "221 Bye"


class Server(SMTP):
    async def push(self, status):
        if status == f"220 {self.hostname} {self.__ident__}":
            print("connected", flush=True)
            await asyncio.sleep(self.event_handler.habits.get("greets_after", 0))
        await super().push(status)


def authenticate(server, session, envelope, mechanism, data):
    known = data.login in USERNAMES and data.password == PASSWORD
    return AuthResult(success=known, handled=False)


async def serve(security, certificate, key, habits="{}"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    handler = Handler(json.loads(habits))
    offered = handler.habits.get("logins", ["LOGIN", "PLAIN"])

    def connection():
        return Server(
            handler,
            hostname="localhost",
            authenticator=authenticate,
            auth_exclude_mechanism={"GSSAPI", "LOGIN", "PLAIN"} - set(offered),
            auth_required=security != "none",
            auth_require_tls=security != "tls",
            tls_context=context if security == "starttls" else None,
        )

    server = await asyncio.get_running_loop().create_server(
        connection, "127.0.0.1", 0, ssl=context if security == "tls" else None
    )
    print(json.dumps({"port": server.sockets[0].getsockname()[1]}), flush=True)
    await server.serve_forever()


asyncio.run(serve(*sys.argv[1:]))
