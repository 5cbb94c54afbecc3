"""Short ways to write and run task graphs."""

from stead.graphs import steering
from stead.graphs.definition import Call, Graph, Node
from stead.graphs.facts import RunAmended
from stead.graphs.orders import Order


def node(name, do, *needs, **options):
    return Node(id=name, do=do, needs=needs, **options)


def use(tool, **arguments):
    return Call(tool=tool, arguments=arguments)


def graph(*nodes, **options):
    return Graph(nodes=nodes, **options)


def start(runtime, *nodes, output=None, **order):
    order = {"kind": "workflow", "title": "A test", **order}
    return runtime.runs._start(Order(graph=graph(*nodes, output=output), **order))


def run(runtime, *nodes, **order):
    return runtime.runs.resume_sync(start(runtime, *nodes, **order))


def statuses(result):
    return {each.id: each.status for each in result.nodes}


def amend(runtime, run_id, *nodes):
    fact, journal = RunAmended(graph=graph(*nodes), title="New"), runtime.runs._journal(run_id)
    runtime._services.portal.call(lambda: steering.amend(runtime._backstage, journal, fact))
