"""Traces that are written by hand, so that every time in them is known. Times are in milliseconds."""

import itertools
import json
import os
from contextlib import contextmanager

from longpole import _native

MS = 1_000_000


class Node:
    def __init__(self, draft, name, host, start, process=None):
        self.draft, self.id, self.name, self.host = draft, len(draft.nodes), name, host
        self.process = self.id if process is None else process
        self.start = self.now = start
        self.program = "draft"
        self.events, self.serials, self.children = [], itertools.count(), itertools.count(1)
        draft.nodes.append(self)

    def until(self, time):
        """Computes."""
        self.now = time
        return self

    def act(self, action, until=None):
        start, self.now = self.now, self.now if until is None else until
        self.events.append({"start": round(start * MS), "end": round(self.now * MS), "action": action})
        return self

    def call(self, path, call, result=0, handle=0, until=None):
        io = {"file": self.draft.file(path), "handle": handle, "call": call, "result": result}
        return self.act({"Io": io}, self.now + 0.001 if until is None else until)

    @contextmanager
    def open(self, path, flags=os.O_RDWR | os.O_CREAT, size=0):
        file = OpenFile(self, path, next(self.draft.handles))
        file.call({"Open": {"flags": flags, "mode": 0o644, "size": size}})
        yield file
        file.call("Close")

    def spawn(self, thread=False, program="draft"):
        name = self.name | {"spawns": [*self.name["spawns"], next(self.children)]}
        child = Node(self.draft, name, self.host, self.now, self.process if thread else None)
        child.program = program
        self.act({"Spawn": {"child": child.id}})
        return child

    def join(self, child, until):
        return self.act({"Join": {"child": child.id}}, until)

    def send(self, to, until=None, tag=0, synchronous=False):
        fields = {"serial": next(self.serials), "blocking": True, "synchronous": synchronous}
        return self.act({"Send": {"envelope": _envelope(self, to, tag), **fields}}, until)

    def post(self):
        self.act({"ReceiveStart": {"serial": (serial := next(self.serials))}})
        return serial

    def receive(self, source, until=None, tag=0, posted=None):
        serial = next(self.serials) if posted is None else posted
        return self.act({"Receive": {"envelope": _envelope(source, self, tag), "serial": serial}}, until)

    def exchange(self, verb, channel=1, until=None, amount=1, medium="Stream"):
        return self.act(
            {"Exchange": {"channel": channel, "medium": medium, "verb": verb, "amount": amount}}, until
        )

    def pause(self, length, verb="Pause"):
        return self.exchange(verb, 0, self.now + length, amount=length * 1000)

    def meet(self, sequence, until=None, flow="All", phase="Whole"):
        part = {"communicator": 1, "sequence": sequence, "member": self.name["rank"], "root": 0}
        return self.act({"Collective": part | {"size": 1 << 20, "flow": flow, "phase": phase}}, until)


def _envelope(source, target, tag):
    return {"communicator": 1, "from": source.name["rank"], "to": target.name["rank"], "tag": tag}


class OpenFile:
    def __init__(self, node, path, handle):
        self.node, self.path, self.handle = node, path, handle

    def call(self, call, result=0, until=None):
        self.node.call(self.path, call, result, self.handle, until)

    def write(self, length, offset=0, until=None):
        self.call({"Write": {"offset": offset, "length": length, "style": "Positional"}}, length, until)

    def read(self, length, offset=0, until=None):
        self.call({"Read": {"offset": offset, "length": length, "style": "Positional"}}, length, until)

    def lock(self, kind, until=None):
        self.call(
            {"Lock": {"kind": kind, "offset": 0, "length": 0, "waits": True, "whole_file": False}}, 0, until
        )


class Draft:
    def __init__(self, folder):
        self.folder, self.nodes, self.paths, self.handles = folder, [], {}, itertools.count(1)
        self.uncertainty, self.layouts, self.directories = 0, {}, set()

    def main(self):
        return Node(self, {"job": 0, "rank": 0, "spawns": []}, 0, 0)

    def ranks(self, count, hosts=1):
        names = ({"job": 1, "rank": rank, "spawns": []} for rank in range(count))
        return [Node(self, name, name["rank"] * hosts // count, 0) for name in names]

    def file(self, path):
        return self.paths.setdefault(path, len(self.paths))

    def save(self):
        count = max(node.host for node in self.nodes) + 1
        hosts = [{"name": f"host{n}", "zero": 0, "uncertainty": self.uncertainty * MS} for n in range(count)]
        files = [
            {
                "path": path,
                "directory": path in self.directories,
                "local": False,
                "layout": self.layouts.get(path, []),
            }
            for path in self.paths
        ]
        _native.write_trace(str(self.folder), json.dumps(hosts), json.dumps(files), map(_stored, self.nodes))
        return self.folder


def _stored(node):
    life = {"start": round(node.start * MS), "end": round(node.now * MS)}
    table = {"name": node.name, "process": node.process, "program": node.program, "events": 0, **life}
    return node.host, json.dumps(table), json.dumps(node.events)
