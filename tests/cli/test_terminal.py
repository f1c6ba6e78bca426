import json

from app.cli.terminal import figure, say_json, say_table


def test_json_keeps_its_meaning_without_control_characters(capsys):
    document = {"期末\x9b": ["\x1b[2J", "a\nb\u2028", "\x7f\u202e"]}

    say_json(document)

    output = capsys.readouterr().out
    assert json.loads(output) == document
    assert output.replace("\n", "").isprintable()


def test_a_table_lines_up_with_chinese_text(capsys):
    say_table(("Name", "N"), [("期末成绩", 1), ("a", 22)])

    assert capsys.readouterr().out == "Name      N\n--------  --\n期末成绩  1\na         22\n"


def test_a_large_figure_keeps_its_whole_digits():
    assert list(map(figure, [0.0123456, 4.775501, 9999.7, -12345.6])) == [
        *("0.01235", "4.776", "10,000", "-12,346")
    ]
