import json
import operator
import sqlite3
import sys
import uuid
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from tests.bench.speed.stepping import STEPS, TEXT, report


class Latest(TypedDict):
    step: tuple[int, str]


class Conversation(TypedDict):
    messages: Annotated[list, operator.add]


def checkpoints():
    graph = StateGraph(Latest)
    graph.add_node("write", lambda state: {"step": (state["step"][0] + 1, TEXT)})
    graph.add_edge(START, "write")
    graph.add_conditional_edges("write", lambda state: "write" if state["step"][0] < STEPS else END)
    return graph, {"step": (0, "")}


def loop():
    def model(state):
        turn = len(state["messages"])
        call = {"id": str(turn), "name": "look_up", "arguments": json.dumps({"page": turn})}
        return {"messages": [{"role": "assistant", "content": TEXT, "calls": [call] * (turn < STEPS)}]}

    graph = StateGraph(Conversation)
    graph.add_node("model", model)
    graph.add_node("tool", lambda state: {"messages": [{"role": "tool", "content": TEXT}]})
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", lambda state: "tool" if state["messages"][-1]["calls"] else END)
    graph.add_edge("tool", "model")
    return graph, {"messages": [{"role": "user", "content": "Look it up."}]}


def main(folder):
    database = sqlite3.connect(f"{folder}/checkpoints.sqlite3", check_same_thread=False)
    database.execute("PRAGMA synchronous=FULL")
    saver = SqliteSaver(database)

    def runs_of(graph, given):
        compiled = graph.compile(checkpointer=saver)

        def prepare():
            thread = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": 2 * STEPS}
            return (
                lambda: compiled.invoke(given, thread, durability="sync"),
                lambda: saver.get_tuple(thread).metadata["step"],
            )

        return prepare

    report(database, checkpoint=runs_of(*checkpoints()), loop=runs_of(*loop()))


if __name__ == "__main__":
    main(sys.argv[1])
