import tracemalloc

import pytest

from freshdex_producers.lists import BadLine, BadList, read_url_list

A, B = "https://example.com/a", "https://example.com/b"


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        path = tmp_path / "urls.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return list(read_url_list(path))

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"# ours, all of them\r\n\r\n  {A}  # the first\r\n{B}\xa0\r\n",
        f"{A}\r{B}\r",
        f'URL\n"{A}"\n<{B}>\n',
        f"Pages to keep\n\nPage URL\n{A}\n{B}\n",
        f"url,title\n{A},One\n,\n{B},Two\n",
        f'title;link\n"One; or, two";{A}\nTwo;{B}\n',
        f"sep=;\nTitel;Adresse\nEins;{A}\nZwei;{B}\n",
        f"Export of May,,\n,,\nid,page,where\n1,One,{A}\n2,Two,{B}\n",
        f"{A}\tOne\n{B}\tTwo\n",
        f"1,{A}\n2,{B}\n",
        f"{A},The first\n{B},Second\n",
        f"{A},,\n{B},,\n",
        f'url,note\n{A},"two\n\n# lines"\nurl,note\n{B}\n',
        f"referrer, url\nhttps://other.example/, {A}\nhttps://other.example/, {B}\n",
        f"#,Link\n1,{A}\n2,{B}\n",
        "# a long preface\n" * 500 + f"id,url\n1,{A}\n2,{B}\n",
    ],
    ids=range(17),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_people_save_them(read, text, encoding):
    assert read(text, encoding) == [A, B]


def test_a_delimiter_inside_a_url_stays_there(read):
    odd = f"{A}/@52.5,13.4;z"
    assert read(f"{odd}\n{B}\n") == [odd, B]
    assert read(f"url\n{odd}\n") == [odd]
    assert read(f'url,note\n"{odd}",x\n') == [odd]


def test_bad_lines_are_numbered_and_the_rest_is_kept(read):
    items = read(f"example.com/x\n{A}\n\nhttps://ada:hunter2@example.com/\n{A} {B}\n{B}\n")
    assert [item if isinstance(item, str) else item.number for item in items] == [1, A, 4, 5, B]
    assert "no scheme" in items[0].problem
    assert "hunter2" not in repr(items)


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ('2,"https://example.com/x', "quotation mark"),
        ("2,", "no URL in column 2"),
        ("2,https://example.com/x,y", "more cells"),
        ("2,https://example.com/café", "UTF-8"),
    ],
)
def test_a_bad_row_costs_no_other(read, row, advice):
    first, bad, last = read(f"n°,url\né,{A}\n{row}\n3,{B}\n", "cp1252")
    assert (first, bad.number, last) == (A, 3, B)
    assert advice in bad.problem


def test_a_column_without_schemes_is_reported_row_by_row(read):
    items = read("title,url\nOne,example.com/a\nTwo,example.com/b\n")
    assert [(type(item), item.number) for item in items] == [(BadLine, 2), (BadLine, 3)]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("# nothing yet\n", "no URLs"),
        (f"old,new\n{A},{B}\n", "columns 1 and 2"),
        (f"{A},1\n{B},2\n", "could be part of the URL"),
        (b"PK\x03\x04\x14\x00\x06\x00", "save it as CSV"),
        (A * 10_000, "line 1 is far too long"),
    ],
    ids=range(5),
)
def test_an_unusable_file_is_refused(read, content, advice):
    with pytest.raises(BadList, match=rf"urls\.csv: .*{advice}"):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadList, match=r"absent\.txt: No such file"):
        list(read_url_list(tmp_path / "absent.txt"))


def test_a_long_list_is_not_held_in_memory(tmp_path):
    path = tmp_path / "urls.csv"
    path.write_text("url,note\n" + f"{A},{'x' * 1000}\n" * 5000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_url_list(path)) == 5000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()
