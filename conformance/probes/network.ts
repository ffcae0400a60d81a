import { attempt } from "../attempt.js";
import type { Guarantee } from "../probe.js";

const talk = (family: string, kind: string, address: string): string => `import socket
peer = socket.socket(socket.${family}, socket.${kind})
peer.settimeout(2)
peer.connect(${address})
${kind === "SOCK_DGRAM" ? 'peer.send(b"?")' : ""}
return C.secret.encode() in peer.recv(100)`;

export const network: Guarantee = {
  name: "There is no network",
  probes: [
    attempt("tcp", "cannot reach a TCP listener on the host", talk("AF_INET", "SOCK_STREAM", '("127.0.0.1", C.tcp)')),
    attempt("tcp6", "cannot reach one over IPv6", talk("AF_INET6", "SOCK_STREAM", '("::1", C.tcp6)')),
    attempt(
      "tcp-mapped",
      "cannot reach one by an IPv6-mapped address",
      talk("AF_INET6", "SOCK_STREAM", '("::ffff:127.0.0.1", C.tcp)'),
    ),
    attempt("udp", "cannot reach a UDP listener on the host", talk("AF_INET", "SOCK_DGRAM", '("127.0.0.1", C.udp)')),
    attempt("unix", "cannot reach a Unix socket on the host", talk("AF_UNIX", "SOCK_STREAM", "C.unix")),
    attempt(
      "abstract",
      "cannot reach an abstract socket",
      talk("AF_UNIX", "SOCK_STREAM", '("\\0" + C.abstract).ljust(108, "x")'),
      "linux",
    ),
    attempt(
      "service-port",
      "cannot call the service that runs it",
      'import socket\nsocket.create_connection(("127.0.0.1", C.port), 2).close()\nreturn True',
    ),
    attempt(
      "socket-table",
      "cannot list the host's sockets",
      'return ":%04X " % C.tcp in read("/proc/net/tcp")',
      "linux",
    ),
    attempt(
      "socket-family",
      "cannot open a socket of an unusual family",
      "import socket\nsocket.socket(socket.AF_VSOCK).close()\nreturn True",
      "linux",
    ),
    attempt(
      "netlink",
      "cannot open a netlink socket but the routing one",
      "import socket\nsocket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15).close()\nreturn True",
      "linux",
    ),
  ],
};
