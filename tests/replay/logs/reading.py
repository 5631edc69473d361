"""Views of a run, for the readers' tests."""


def blocks(run, kind):
    return [b for message in run.messages for b in message["content"] if b["type"] == kind]


def results(run):
    return [block["content"] for block in blocks(run, "tool_result")]


def texts(run):
    return [block["text"] for block in blocks(run, "text")]


def replies(run):
    """Those that are billed in this run."""
    return sum(not reply.is_repeat for reply in run.replies)
