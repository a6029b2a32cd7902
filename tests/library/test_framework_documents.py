"""LangChain's and LlamaIndex's own documents, as `sync` takes them."""

import pytest
from langchain_core.documents import Document as LangChainDocument
from llama_index.core import Document as LlamaIndexDocument

from freshdex import Document, UsageError
from freshdex.library.documents import documents_in

PDF = "https://wiki.test/report.pdf"


@pytest.fixture(params=["langchain", "llama_index"])
def made(request):
    if request.param == "langchain":
        return lambda text, **metadata: LangChainDocument(text, metadata=metadata)
    return lambda text, **metadata: LlamaIndexDocument(text=text, metadata=metadata)


def test_the_address_title_labels_and_groups_come_from_the_metadata(made):
    stated = {"title": "Leave", "labels": {"space": "hr"}, "groups": ["hr"]}
    given = made("Text", source="/tmp/a", URL=PDF, version="PDF 1.4", **stated)
    assert list(documents_in([given])) == [Document(PDF, "Text", "text/markdown", **stated)]


def test_parts_with_one_address_are_one_document_for_their_common_groups(made):
    first = made("One", source=f"{PDF}#page=1", groups=["hr", "board"])
    second, other = made("Two", source=PDF, groups="hr"), made("Other", url="https://wiki.test/b")
    for given in ([first, other, second], iter([first, second, other])):
        assert [(each.content, each.groups) for each in documents_in(given)] == [
            ("One\n\nTwo", ["hr"]),
            ("Other", None),
        ]
    with pytest.raises(UsageError, match="no group in common"):
        list(documents_in([second, made("Three", source=PDF, groups="board")]))


def test_a_stream_that_breaks_gives_no_half_document(made):
    def pages():
        yield made("One", source=PDF)
        raise OSError

    with pytest.raises(OSError):
        next(documents_in(pages()))


def test_the_pages_of_a_pdf_are_indexed_and_a_missing_address_removes_nothing(local, made):
    parts = [made("The pier has nine berths.", source=PDF), made("It closes at dusk.", source=PDF)]
    assert local.sync("wiki", parts).indexed == [PDF]
    with pytest.raises(UsageError, match=r"'a.pdf' has no http\(s\) address.*\['source', 'page'\]"):
        local.sync("wiki", [made("Text", source="a.pdf", page=1)])
    assert local.read(PDF).text.strip() == "The pier has nine berths.\n\nIt closes at dusk."
