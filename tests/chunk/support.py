from dataclasses import replace

from freshdex.clean import clean
from freshdex.settings.clean import CleanSettings


def page(html, language="en", title="Manual"):
    body = f'<html lang="{language}"><title>{title}</title><main>{html}</main></html>'
    return clean(
        body.encode(),
        content_type="text/html; charset=utf-8",
        url="http://example.test/",
        settings=CleanSettings(),
        checks=False,
    )


def table(header, rows, caption=""):
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><caption>{caption}</caption><thead><tr>{head}</tr></thead>{body}</table>"


def prose(subject, sentences):
    return " ".join(
        f"The {subject} is checked again in round {number} of the usual inspection."
        for number in range(sentences)
    )


class Narrow:
    """A stand-in for a model with a lower limit and a passage prompt, on the real tokenizer.

    Its passage vectors are the static ones, which keeps property tests quick.
    """

    def __init__(self, model, max_tokens, prompt=""):
        self.info = replace(model.info, max_tokens=max_tokens)
        self.token_starts = model.token_starts
        self.static_vectors = model.static_vectors
        self.count_tokens = lambda passage: model.count_tokens(prompt + passage)

    def embed_passages(self, passages):
        assert max(map(self.count_tokens, passages)) <= self.info.max_tokens
        return self.static_vectors(passages)
