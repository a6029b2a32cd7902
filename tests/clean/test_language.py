import pytest

from freshdex.clean import clean
from freshdex.clean import language as detection
from freshdex.clean.language import detect_language
from freshdex.settings.clean import CleanSettings

GERMAN = "Die Fähre legt bei Niedrigwasser nicht ab, weil die Rampe dann zu steil ist."
ENGLISH = "The ferry does not leave at low water, because the ramp is then too steep."


def language_of(markdown):
    body = markdown.encode()
    document = clean(body, content_type="text/markdown", url="a.md", settings=CleanSettings())
    return detect_language(document)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (ENGLISH, "en"),
        (GERMAN, "de"),
        ("Le bac ne part pas à marée basse, car la rampe est alors trop raide.", "fr"),
        ("Паром не отходит во время отлива, потому что трап слишком крутой.", "ru"),
        ("干潮のときはスロープが急になるため、フェリーは出航しません。", "ja"),
        ("退潮时渡轮不会出发，因为这时候的坡道太陡了。", "zh"),
        ("# Ferry\n\nSee below.", None),
        ("| 1 | 2 |\n|-|-|\n" + "| 0x3fa9 | 2024-01-01 |\n" * 40, None),
        (f"# API\n\n```\n# {ENGLISH}\n```", None),
    ],
)
def test_prose_gives_its_language_and_too_little_gives_none(text, language):
    assert language_of(text) == language


def test_code_and_addresses_do_not_mislead():
    code = f"```python\n{f'# {ENGLISH}' * 50}\n```\n\n`{ENGLISH * 5}`"
    address = "https://example.com/why-the-ferry-does-not-leave-at-low-water " * 20
    assert language_of(f"{code}\n\n{address}\n\n{GERMAN}") == "de"


def test_a_preface_is_outvoted():
    assert language_of("\n\n".join([ENGLISH] * 60 + [GERMAN] * 600)) == "de"


def test_a_detected_language_is_searchable_and_yields_to_a_stated_one(freshdex, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "detected.md").write_text(f"# Fähre\n\n{GERMAN}\n")
    (folder / "stated.md").write_text(f"---\nlang: nl\n---\n# Rampe\n\n{GERMAN} Oder doch?\n")
    freshdex.ingest(str(folder))
    for language, name in [("de", "detected.md"), ("nl", "stated.md")]:
        found = freshdex.run("search", "Fähre", "--language", language).out
        assert [each for each in ("detected.md", "stated.md") if each in found] == [name]


def test_the_cached_model_ranks_as_the_packed_one_and_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(detection, "user_cache_path", lambda *_, **__: tmp_path)
    load = detection._identifier.__wrapped__
    packed = load().rank(GERMAN)
    [table] = tmp_path.glob("*/nb_ptc")
    table.write_bytes(table.read_bytes()[:1000])
    assert load().rank(GERMAN) == packed
    monkeypatch.delattr("py3langid.langid.LanguageIdentifier.from_model_file")
    assert load().rank(GERMAN) == packed
