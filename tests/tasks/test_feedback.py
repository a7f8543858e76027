from coderefine.model.protocol import Message, Reply, Request
from tasks.benchmarks.feedback import SharingFirst


class Echo:
    def ask(self, request):
        (message,) = request.messages
        return Reply(message.content, 1, 1)


def test_only_the_first_proposal_is_shared():
    model = SharingFirst(Echo(), {})
    texts = [
        model.ask(Request((Message("user", text),), "a.py::f", sample=sample)).text
        for text, sample in (("one", 0), ("two", 0), ("three", 1))
    ]
    assert texts == ["one", "one", "three"]
