import socket
import sys

import uvloop

from pgask.worker.server import WorkerServer

uvloop.run(WorkerServer().serve(socket.socket(fileno=int(sys.argv[1]))))
