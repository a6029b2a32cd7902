import json

import pytest

from freshdex.errors import UsageError
from freshdex.evaluate import questions
from freshdex.evaluate.questions import Evidence, Question, read_questions

EXPECTED = [
    Question(
        "a", "¿Cuándo, exactamente?", (Evidence("x.html", 'At "seven"; daily'),), "fact", "es"
    ),
    Question("b", "Both?", (Evidence("x.html", "One"), Evidence("y.html", "Two"))),
    Question("c", "Who knows?"),
]
OBJECTS = [
    {
        "id": q.id,
        "question": q.question,
        "kind": q.kind,
        "language": q.language,
        "evidence": [{"page": e.page, "quote": e.quote} for e in q.evidence],
    }
    for q in EXPECTED
]
LINES = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in OBJECTS)
SHEET = """\
id,question,kind,language,page,quote
a,"¿Cuándo, exactamente?",fact,es,x.html,"At ""seven""; daily"
b,Both?,,,x.html,One
,,,,y.html,Two
c,Who knows?,,,,
"""
EXCEL = """\
sep=;
Questions;;;;;;;

 ID ;Question;Kind;Lang;URL;Quote 1;Page 2;Quote 2;Notes
a;¿Cuándo, exactamente?;fact;es;x.html;"At ""seven""; daily";;;"two
lines"
;;;;;;;;
b;Both?;;;x.html;One;y.html;Two
c;Who knows?
"""


def read(tmp_path, content, name="questions.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_questions(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [LINES, json.dumps(OBJECTS, indent=2), SHEET, SHEET.replace(",,,,y", "b,Both?,,,y"), EXCEL],
    ids=["lines", "list", "sheet", "repeated-question", "excel"],
)
def test_every_way_of_saving_reads_the_same(tmp_path, text, newline, encoding):
    assert read(tmp_path, text.replace("\n", newline).encode(encoding)) == EXPECTED


def test_bare_questions_are_numbered(tmp_path):
    expected = [Question(1, "Why, though?"), Question(2, "How?")]
    assert read(tmp_path, 'question\n"Why, though?"\nHow?\n') == expected
    assert read(tmp_path, "question\nWhy, though?\nHow?\n") == expected
    assert read(tmp_path, '{"question": "Why, though?"}\n\n{"question": "How?"}') == expected


def test_spellings_of_a_label_are_one_group(tmp_path):
    found = read(tmp_path, "question,kind\nA?,table\nB?,Table.\nC?,fact\n")
    assert [question.kind for question in found] == ["table", "table", "fact"]


def test_an_id_keeps_its_json_type(tmp_path):
    found = read(tmp_path, '{"id": 0, "question": "A?"}\n{"id": "07", "question": "B?"}')
    assert [question.id for question in found] == [0, "07"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "holds no questions"),
        ("question,quote\n", "holds no questions"),
        ("prompt,text\nA?,b\n", 'no column is named "question"'),
        ("question,page,quote\nA?,x.html,\n", 'line 2: evidence needs a "quote"'),
        ("question,quote\nA?,...\n", 'line 2: evidence needs a "quote"'),
        pytest.param("question,quote\nA?," + "x" * 10_001, "line 2: a quote is over", id="long"),
        ("question,quote\n,orphan\n", 'line 2: the "question" is missing'),
        ("question,quote\nA?,b\n```\n", 'line 3: the "question" holds no words'),
        ("question,quote\nA?,b\nWell, why?,c\n", "line 3: there are more cells than columns"),
        ('question,quote\nA?,"open\nB?,c\n', "line 2: this is not valid CSV"),
        ("question,quote,Evidence\nA?,b,c\n", 'two columns mean "quote"'),
        ("id,question\n1,A?\n1,B?\n", "line 3: line 2 has the id '1' too"),
        ("question\n¿Qué?\n".encode("cp1252"), "CSV UTF-8"),
        (b"PK\x03\x04\x14\x00\x06\x00", "CSV UTF-8"),
        ('{"question": "A?"}\n{"question": }\n', "line 2: this is not valid JSON"),
        ('{"question": "A?"}\n"B?"\n', "line 2: expected an object"),
        ('{"question": ["A?"]}', '"question" must be text'),
        ('{"question": "\\ud83d"}', "surrogate"),
        ('{"question": "A?", "evidence": ["b"]}', '"evidence" must be a list of'),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, content, complaint):
    with pytest.raises(UsageError, match=complaint):
        read(tmp_path, content)


def test_a_missing_or_huge_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="Cannot read the questions"):
        read_questions(tmp_path / "absent.csv")
    monkeypatch.setattr(questions, "MAX_BYTES", 10)
    with pytest.raises(UsageError, match="split the questions up"):
        read(tmp_path, SHEET)


@pytest.mark.parametrize(
    "text",
    [
        '{"question": "Why?", "also": ["One, first.", "", null, "Two."]}',
        'question,also,Also 2\nWhy?,"One, first.",Two.\n',
        'question,also\nWhy?,"One, first."\n,Two.\n',
    ],
)
def test_a_question_has_its_other_wordings(tmp_path, text):
    (path := tmp_path / "questions").write_text(text)
    assert read_questions(path) == [Question(1, "Why?", also=("One, first.", "Two."))]


@pytest.mark.parametrize("also", [[["nested"]], {"a": "b"}, list("abcdefghi")])
def test_wordings_that_search_would_refuse_are_refused_with_their_line(tmp_path, also):
    (path := tmp_path / "questions").write_text(json.dumps({"question": "Why?", "also": also}))
    with pytest.raises(UsageError, match='line 1: "also"'):
        read_questions(path)
