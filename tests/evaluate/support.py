"""Small pages, and a stand-in for a chat endpoint."""

import json
from html import escape
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from freshdex.clean import clean
from freshdex.evaluate.answers import ANSWER_INSTRUCTIONS, JUDGE_INSTRUCTIONS, NO_ANSWER
from freshdex.evaluate.corpus import CorpusPage
from freshdex.evaluate.questions import Evidence, Question
from freshdex.operations.search import asking, rewriting
from freshdex.settings.chunk import ChunkSettings
from freshdex.settings.clean import CleanSettings
from tests.support.loopback import Loopback
from tests.support.site import Reply

FERRY = "The ferry to Skarvik leaves the north pier at seven every weekday morning."
BICYCLES = "Bicycles travel free of charge but must be lashed to the rail on the lower deck."
SOURDOUGH = "Feed the sourdough starter with equal weights of rye flour and lukewarm water."
OVEN = "Bake the loaf under a lid for twenty minutes so that steam keeps the crust soft."
MENU = "Our telephone line is staffed by volunteers on Tuesdays."


def html(title, sections):
    body = "".join(f"<h2>{escape(h)}</h2><p>{escape(text)}</p>" for h, text in sections.items())
    return (
        f'<!doctype html><html lang="en"><head><title>{escape(title)}</title></head><body>'
        f"<nav><a href='/'>{MENU}</a></nav><main><h1>{escape(title)}</h1>{body}</main></body>"
    )


def page_of(url, markup, **settings):
    document = clean(
        markup.encode(), content_type="text/html", url=url, settings=CleanSettings(), checks=False
    )
    return CorpusPage(url, document, ChunkSettings(**settings))


def ask(name, question, page=None, *quotes, **labels):
    return Question(name, question, tuple(Evidence(page, quote) for quote in quotes), **labels)


SITE = {
    "/harbour.html": html("Harbour", {"Timetable": FERRY, "Cycling": BICYCLES}),
    "/bread.html": html("Bread", {"Starter": SOURDOUGH, "Baking": OVEN}),
}
QUESTIONS = [
    ask("ferry", "When does the ferry to Skarvik leave?", "harbour.html", FERRY, kind="time"),
    ask("starter", "How do I feed a sourdough starter?", "bread.html", SOURDOUGH, kind="how"),
    ask("moon", "How far away is Jupiter?"),
]


def grades(*, abstained=False, correct=True, unsupported=()):
    fields = {"abstained": abstained, "correct": correct, "unsupported_claims": unsupported}
    return json.dumps(fields)


def quote_first_passage(task):
    first = task["passages"][0]["text"]
    return NO_ANSWER if "Jupiter" in task["question"] else f"{first} [1]"


def claims(*each):
    """The reply to `ask` that makes these claims, each a passage's number, quote and statement."""
    keys = "passage", "quote", "statement"
    return json.dumps({"claims": [dict(zip(keys, claim, strict=True)) for claim in each]})


def repeat_each_passage(message):
    """Play an answerer who gives away all that it is shown."""
    passages = json.loads(message)["passages"]
    return claims(*((each["passage"], each["text"], each["text"]) for each in passages))


class ChatStandIn(Loopback):
    """A loopback stand-in for `POST /v1/chat/completions`: functions play the writer and judge.

    `faults` is a queue of replies to give first. `roles` has a function for any other instructions.
    """

    def __init__(self):
        self.write = quote_first_passage
        self.judge = lambda task: grades(correct=(task["reference"] or "\0") in task["answer"])
        self.roles = {
            rewriting.INSTRUCTIONS: lambda _: '{"sentences": ["It is kept.", "It is deleted."]}',
            asking.INSTRUCTIONS: repeat_each_passage,
        }
        self.faults = []
        self.calls = []
        super().__init__(_Handler)
        self.url = f"{self.origin}/v1"
        self.settings = {"CHAT__URL": self.url, "CHAT__MODEL": "stand-in"}

    def messages(self, instructions):
        """What it was sent under these instructions."""
        sent = (body["messages"] for _, body in self.calls)
        return [user["content"] for system, user in sent if system["content"] == instructions]

    def answer(self, path, headers, body):
        self.calls.append((headers, body))
        if self.faults:
            return self.faults.pop(0)
        if urlsplit(path).path != "/v1/chat/completions":
            return Reply("no such route", 404)
        instructions, message = (entry["content"] for entry in body["messages"])
        role = {ANSWER_INSTRUCTIONS: self.write, JUDGE_INSTRUCTIONS: self.judge}.get(instructions)
        content = role(json.loads(message)) if role else "OK"
        if instructions in self.roles:
            content = self.roles[instructions](message)
        return Reply(json.dumps({"choices": [{"message": {"content": content}}]}))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.owner.answer(self.path, dict(self.headers), body)
        content = reply.body.encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
