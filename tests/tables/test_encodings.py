import pytest

WESTERN = "name,exam\nJosé Muñoz,70\nHélène Lefèvre,61\nJoão Gonçalves,55\nJörg Weiß,80\n"
SIMPLIFIED = "学号,姓名,平时成绩\n1,张伟,70\n2,刘洋,61\n"
TRADITIONAL = "學號,姓名,平時成績\n1,陳怡君,70\n2,林志豪,61\n"


def cells(table):
    return [table.names, *([str(cell) for cell in row] for row in table.frame.rows())]


@pytest.mark.parametrize(
    ("text", "codec", "echo"),
    [
        ("name,exam\nAda,70\nBram,61\n", "ascii", "utf-8"),
        (WESTERN, "utf-8", "utf-8"),
        ("\ufeff" + SIMPLIFIED, "utf-8", "utf-8"),
        ("\ufeff" + WESTERN, "utf-16-le", "utf-16"),
        ("\ufeff" + SIMPLIFIED, "utf-16-be", "utf-16"),
        (SIMPLIFIED, "gbk", "gb18030"),
        ("\ufeff" + SIMPLIFIED, "gb18030", "gb18030"),
        ("学号,成绩\n1,70\n2,61\n", "gb18030", "gb18030"),
        (TRADITIONAL, "big5", "big5"),
        (WESTERN, "cp1252", "cp1252"),
        ("Evaluación;Matrícula\n1;70\n2;61\n", "cp1252", "cp1252"),
        ("Mündlich;Französisch\n1;70\n2;61\n", "cp1252", "cp1252"),
    ],
)
def test_text_is_read_and_only_a_guess_gets_a_notice(read, said, text, codec, echo):
    table = read(text.encode(codec))

    assert table.source.encoding == echo
    assert cells(table) == cells(read(text.removeprefix("\ufeff")))
    assert bool(said(table, "encoding_guessed")) == (echo not in ("utf-8", "utf-16"))


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_last(read, codec):
    table = read(("exam,name\n" + "70,Ada Lovelace\n" * 20_000 + "61,Zoé\n").encode(codec))
    assert (table.frame["name"][-1], table.source.encoding) == ("Zoé", codec)


def test_a_page_is_read_as_it_declares(read):
    page = '<html><meta charset="gb2312"><table><tr><td>名<td>分<tr><td>伟<td>70</table>'
    assert read(page.encode("gbk")).names == ["名", "分"]


@pytest.mark.parametrize(
    ("named", "echo"), [("GBK", "gbk"), ("windows-1252", "cp1252"), ("latin1", "latin-1")]
)
def test_a_named_encoding_is_used_even_on_utf_8(read, said, named, echo):
    table = read("é,exam\nAda,70\n", encoding=named)

    assert (table.names[0], table.source.encoding) == ("é".encode().decode(named), echo)
    assert not said(table, "encoding_guessed")


@pytest.mark.parametrize("named", ["klingon", "hex", "utf-8", "ascii"])
def test_an_unknown_or_wrong_encoding_is_refused(refusal, named):
    assert refusal(SIMPLIFIED.encode("gbk"), encoding=named).code == "unreadable_text"


def test_the_setting_lists_the_candidates(read, refusal):
    content = "имя,балл\nАнна,5\nБорис,4\n".encode("cp1251")

    assert read(content, limits={"encodings": ["utf_8", "cp1251"]}).names == ["имя", "балл"]
    assert refusal(content, limits={"encodings": ["utf_8", "utf_16"]}).code == "unreadable_text"
