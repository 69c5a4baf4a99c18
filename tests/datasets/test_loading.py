import dataclasses
import gzip
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from textaug_kit.datasets import (
    FORMATS,
    as_table,
    load,
    load_descriptions,
    load_texts,
    match_labels,
    read_chunks,
    save,
)
from textaug_kit.edits import Answer, Span
from textaug_kit.errors import InputError

ROWS = [["The café was good", "praise"], ["It’s late, again", "complaint"], ["NA", "None"]]
CLEAN = 'text,label\nThe café was good,praise\n"It’s late, again",complaint\nNA,None\n'
PLAIN = "text|label\n" + "".join(f"{text}|{label}\n" for text, label in ROWS)
BODY = CLEAN.split("\n", 1)[1]


def pairs(table):
    return table[["text", "label"]].to_numpy().tolist()


def notes(table):
    return " ".join(table.attrs["notes"])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        PLAIN,
        PLAIN.replace("|", ";"),
        PLAIN.replace("|", "\t"),
        PLAIN.replace("|", ";").replace("\n", ";;\n"),
        "sep=;\n" + PLAIN.replace("|", ";"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace('"', "'"),
        CLEAN.rstrip(),
        "Review\nExported,today\n\n" + CLEAN,
        " Review Text , CATEGORY\n" + BODY,
        CLEAN.replace("NA,", "text,label\nNA,"),
        'label, text\npraise, The café was good\ncomplaint, "It’s late, again"\nNone, NA\n',
        'label, text\npraise, The café was good\ncomplaint,"It’s late, again"\nNone, NA\n',
        "'text';'label'\n" + "".join(f"'{text}';'{label}'\n" for text, label in ROWS),
    ],
)
def test_dialects_give_the_clean_table(write, content):
    table = load(write(content))
    assert list(table.columns) == ["text", "label"]
    assert pairs(table) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings(write, encoding):
    assert pairs(load(write(CLEAN, encoding=encoding))) == ROWS


@pytest.mark.parametrize("text", ["+AOk-t+AOk-", "~{<:Ky2;S{#~}", "\x1b$B$3$s\x1b(B", "Ã©", "猫"])
def test_utf8_is_not_taken_for_another_encoding(write, text):
    assert pairs(load(write(f"text,label\n{text},a\n"))) == [[text, "a"]]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("costs £5", "cp1252"),
        ("it’s fine", "cp1252"),
        pytest.param(
            "a naïve idea for 5 € – too much",
            "cp1252",
            marks=pytest.mark.xfail(
                strict=True, reason="from so few words, chardet takes ï for a Slovak ď"
            ),
        ),
        ("très bon café, à bientôt", "cp1252"),
        ("Przesyłka nie dotarła, proszę o zwrot", "cp1250"),
        ("Zásilka nepřišla včas, děkuji", "cp1250"),
        ("Kargom hâlâ gelmedi, paramı geri istiyorum. Bu doğru değil, çok şaşırdım", "cp1254"),
        ("Посылка не пришла вовремя, верните деньги", "cp1251"),
        ("荷物がまだ届いていません", "cp932"),
        ("我的包裹还没有到，请退款", "gbk"),
        ("พัสดุยังมาไม่ถึง ขอคืนเงินด้วย", "cp874"),
    ],
)
def test_a_few_letters_in_a_windows_code_page(write, text, encoding):
    path = write(f'text,label\r\n"{text}",a\r\nnot good,b\r\n', encoding=encoding)
    assert load(path)["text"][0] == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("start", [3, 3.0, "3"])
def test_conll_and_squad_are_known_in_any_encoding(write, encoding, start):
    tagged = load(write("in O\nLeeds B-town\n", "a.txt", encoding))
    assert tagged["spans"][0] == [Span(3, 8, "town")]
    asked = {"question": "Where?", "answers": [{"text": "Leeds", "answer_start": start}]}
    squad = {"data": [{"paragraphs": [{"context": "in Leeds", "qas": [asked]}]}]}
    assert load(write(json.dumps(squad), "a.json", encoding))["answers"][0] == [Answer(3, 8)]


def test_a_decimal_comma_makes_no_second_class(write):
    table = load(write("text;label\na;1\nb;1,0\nc;1,00\nd;1,000\ne;1,5\n"))
    assert table["label"].tolist() == ["1", "1", "1", "1,000", "1,5"]


def test_an_accent_far_into_the_file_decides_the_encoding(write):
    table = load(write("text,label\n" + "plain words,a\n" * 20_000 + BODY, encoding="cp1252"))
    assert pairs(table)[-3:] == ROWS
    assert "Windows-1252" in notes(table)


def test_a_named_encoding_is_used(write):
    path = write("text\nżal\n", encoding="iso-8859-2")
    assert load(path, encoding="iso-8859-2")["text"].tolist() == ["żal"]
    with pytest.raises(InputError, match="encoding 'utf-8'"):
        load(path, encoding="utf-8")


@pytest.mark.parametrize(
    "texts", [['"so it begins', "middle", 'it ends"'], ['"Up" is fun', '5" x']]
)
def test_stray_quotes_in_a_tsv_swallow_no_rows(write, texts):
    path = write("text\tlabel\n" + "".join(f"{text}\ta\n" for text in texts), "data.tsv")
    assert load(path)["text"].tolist() == texts


def test_quoted_line_breaks_and_backslash_escapes(write):
    assert pairs(load(write('text\tlabel\n"a\n\nb ""c"""\tx\n'))) == [['a\n\nb "c"', "x"]]
    assert pairs(load(write('text,label\n"a \\"b\\", c",x\n'))) == [['a "b", c', "x"]]


@pytest.mark.parametrize("row", ["late, again,complaint", "no label here", '"open, ended,a'])
def test_a_broken_row_names_its_line(write, row):
    with pytest.raises(InputError, match="data.csv, line 4: "):
        load(write(f'text,label\n"two\nlines",a\n{row}\nfine,b\n'))


def test_no_header(write):
    path = write(BODY)
    assert pairs(load(path, text=0, label="1")) == ROWS
    with pytest.raises(InputError, match="no text column among 'The café was good', 'praise'"):
        load(path)


@pytest.mark.parametrize("header", ["text,label\n", "0,1\n"])
def test_positions_do_not_turn_a_header_into_a_row(write, header):
    assert pairs(load(write(header + BODY), text=0, label=1)) == ROWS


def test_a_label_that_is_a_usual_column_name_is_no_header(write):
    path = write("question,Is it open?\npraise,Lovely\nquestion,Where?\n")
    assert load(path, text=1, label=0)["label"].tolist() == ["question", "praise", "question"]
    with pytest.raises(InputError, match="no text column"):
        load(path)


def test_label_first_lines(write):
    path = write("1 warm , funny\n\n0 flat\n", "reviews.dev")
    assert pairs(load(path, format="label-first")) == [["warm , funny", "1"], ["flat", "0"]]


def test_other_columns_travel_along(write):
    table = load(write("id,text,body,n,stars\n007,a,b,3,5\n"), text="Body", label="stars")
    assert table.to_dict("records") == [
        {"text": "b", "label": "5", "id": "007", "text_2": "a", "n": 3}
    ]


def test_blanks_and_repeats_are_kept(write):
    table = load(write("text,label\n a ,x\n a ,x\n,x\n,\nb, \n"))
    assert table["text"].tolist() == [" a ", " a ", "", "b"]
    assert table["label"].isna().tolist() == [False, False, False, True]
    assert table.index.equals(pd.RangeIndex(4))


def test_label_spellings(write):
    labels = ["007", "7", "1", "1.0", "1.10", "null", "Spam", "spam ", "spam", "a", "A"]
    path = write("text,label\n" + "".join(f"x,{label}\n" for label in labels))
    table = load(path)
    assert " ".join(table["label"]) == "007 7 1 1 1.10 null spam spam spam a A"
    assert "'Spam'" in notes(table)
    assert "'A' and 'a' were kept as two classes" in notes(table)
    assert load(path, exact_labels=True)["label"].tolist() == labels


def test_test_labels_take_the_training_spelling():
    train, test = pd.DataFrame({"label": [1, 2]}), pd.DataFrame({"label": ["2", "1.0"]})
    assert match_labels(test, train)["label"].tolist() == [2, 1]


def test_every_format_gives_the_same_labels(tmp_path):
    data = pd.DataFrame({"text": ["a", "b", "c"], "label": [1, None, 2.5]})
    data.to_csv(tmp_path / "a.csv", index=False)
    data.to_excel(tmp_path / "a.xlsx", index=False)
    data.to_parquet(tmp_path / "a.parquet")
    data.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for orient in ("records", "columns", "table"):
        data.to_json(tmp_path / f"{orient}.json", orient=orient, indent=1)
    for path in tmp_path.iterdir():
        assert pairs(load(path).fillna("?")) == [["a", "1"], ["b", "?"], ["c", "2.5"]], path.name


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("rows")
    for row in [["Export"], [], [None, "Text", "Label"], [None, "=) nice", 1], [None, 42, 2.0]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    table = load(tmp_path / "a.xlsx")
    assert table.to_numpy().tolist() == [["=) nice", "1"], ["42", "2"]]
    assert "sheet 'rows'" in notes(table)
    with pytest.raises(InputError, match="Unknown sheet"):
        load(tmp_path / "a.xlsx", sheet="other")


def test_a_workbook_as_people_leave_it(tmp_path):
    book = Workbook()
    book.active.append(["text", "label"])
    book.active.append(["old", "x"])
    book.active.sheet_state = "hidden"
    sheet = book.active = book.create_sheet("rows")
    for row in [["text", "label"], ["a", "x"], ["b"], ["c", "#N/A"], ["Total", "=COUNTA(B2:B4)"]]:
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    sheet["XFD1"], sheet["XFD1048576"].number_format = "checked", "0.0"
    book.save(tmp_path / "a.xlsx")
    assert pairs(load(tmp_path / "a.xlsx").fillna("")) == [["a", "x"], ["b", "x"], ["c", ""]]
    assert pairs(load(tmp_path / "a.xlsx", sheet="Sheet")) == [["old", "x"]]


def test_a_row_of_totals_is_skipped_but_a_text_is_not(write):
    table = load(write(CLEAN + "Grand total:,3\n"))
    assert pairs(table) == ROWS and "totals" in notes(table)
    assert len(load(write(CLEAN + "total,praise\n"))) == 4
    assert len(load(write("text,label\nsum it up,1\ntotal,1\n"))) == 2


@pytest.mark.parametrize("cells", ["S1,card,0.5", "7,card,70"])
def test_a_users_columns_do_not_pass_for_augments(write, cells):
    table = load(write(f"text,source_id,method,weight\na,{cells}\n"))
    assert list(table)[1:] == ["original_source_id", "original_method", "original_weight"]
    assert ",".join(map(str, table.iloc[0, 1:])) == cells


def test_a_split_and_a_group_come_through(write):
    table = load(write("text,label,split,customer_id\na,x,train,07\nb,y,TEST,12\n"))
    assert table.iloc[:, 2:].to_dict("list") == {
        "split": ["train", "TEST"],
        "customer_id": ["07", "12"],
    }


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.ft"])
def test_gzip(write, tmp_path, name):
    save(load(write(CLEAN)), tmp_path / name)
    (packed := tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    assert pairs(load(packed)) == ROWS


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_chunks_keep_every_column_under_its_name(tmp_path, extension):
    columns = {"n": [1, 2, 3, None, 5], "Body": [*"abcd", "e\nf"], "code": [*"1234", "05"]}
    save(pd.DataFrame(columns, dtype=object), path := tmp_path / f"a.{extension}")
    chunks = list(read_chunks(path, 2))
    assert [(len(table), text) for table, text in chunks] == [(2, "Body"), (2, "Body"), (1, "Body")]
    whole = pd.concat(table.astype(object) for table, _ in chunks)
    assert whole.where(whole.notna(), None).to_dict("list") == columns


def test_a_late_key_is_in_every_chunk(write):
    path = write([{"text": "a"}, {"text": "b", "late": 1}], "a.jsonl")
    assert [list(table) for table, _ in read_chunks(path, 1)] == [["text", "late"]] * 2


@pytest.mark.parametrize(
    ("name", "head", "line"),
    [("a.csv", "text,n\n", "%s,1"), ("a.jsonl", "", '"%s"'), ("a", "", "%s")],
)
def test_chunks_hold_a_fraction_of_the_file(write, name, head, line):
    load(write(CLEAN))  # chardet's tables are loaded once.
    path = write(head + (line % ("many words " * 200) + "\n") * 8000, name)
    tracemalloc.start()
    rows = sum(len(table) for table, _ in read_chunks(path, 100, encoding="utf-8"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 8000 and peak < path.stat().st_size / 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'label,description\n07,"late, lost"\nno,a refusal\n'),
        ("a.csv", '07,"late, lost"\nno,a refusal\n'),
        ("a.csv", "Code;Meaning\n07;late, lost\nno;a refusal\n"),
        ("a.tsv", "description\tintent\nlate, lost\t07\na refusal\tno\n"),
        ("a.json", '{"07": "late, lost", "no": "a refusal"}'),
        ("a.json", '[{"k": "07", "v": "late, lost"}, {"k": "no", "v": "a refusal"}]'),
        ("a.yaml", "07: late, lost\nno: a refusal\nother:\n"),
    ],
)
def test_descriptions(write, name, content):
    assert load_descriptions(write(content, name)) == {"07": "late, lost", "no": "a refusal"}


@pytest.mark.parametrize("content", ["a,b,c\n", "a,one\na,two\n", "label,description\n"])
def test_bad_descriptions(write, content):
    with pytest.raises(InputError, match="two"):
        load_descriptions(write(content))


def test_offsets_are_restored(write):
    row = {
        "text": "in Leeds",
        "spans": [{"start": 3, "end": 8, "label": "town"}],
        "answers": [[3, 8]],
    }
    table = load(write(json.dumps(row), "a.jsonl"))
    assert table["spans"][0][0].type == "town"
    assert table["answers"][0][0].end == 8


def test_unrelated_columns_with_the_kits_names_load(write):
    table = load(write("text,edits,answers,weight,source_id\na,3,yes,2 kg,web\n"))
    assert table.iloc[0].tolist() == ["a", 3, "yes", "2 kg", "web"]
    assert list(table.columns[1:3]) == ["edits_2", "answers_2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "foo,bar\n1,2\n", "no text column among 'foo', 'bar'"),
        ("a.jsonl", '{"text": "a"}\n{"text": }\n', "line 2: this is not valid JSON"),
        ("a.jsonl", '{"text": "a", "label": [["x"]]}', "neither a name nor a list"),
        ("a.jsonl", '{"text": ["a"], "label": "x"}', "single text"),
        pytest.param("a.json", "[" * 20_000 + "]" * 20_000, "nested too deeply", id="deep"),
        ("a.csv.gz", "text\na\n", "not a gzip file"),
        ("a.yml", "nlu: [", "not valid YAML"),
        ("a.yml", "intents: []", "not Rasa's training data"),
        ("a.jsonl", '{"text": "a", "spans": [[0, 9, "x"]]}', "spans of row 1 do not fit"),
        ("a.jsonl", '{"text": "a", "edits": [[0, 1, "b"]]}', "edits of row 1 do not fit"),
        ("a.jsonl", '{"text":"a","spans":[[0,1,"x"]]}{"text":"b","spans":[[0]]}', "spans of row 2"),
        ("a.xlsx", "text\na\n", "not an xlsx workbook"),
        ("a.parquet", "text\na\n", "not a Parquet file"),
        ("a.xls", "text\na\n", "save it as CSV"),
    ],
)
def test_bad_files_get_one_line(write, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        load(write(content, name))
    assert name in str(error.value)
    assert "\n" not in str(error.value)


def test_bad_arguments(write, tmp_path, monkeypatch):
    path = write(CLEAN)
    for source, options, message in [
        (tmp_path, {}, "folder"),
        (tmp_path / "absent.csv", {}, "No such file"),
        (path, {"label": "stars"}, "no column 'stars' among 'text', 'label'"),
        (path, {"text": 0, "label": 0}, "same column"),
        (path, {"format": "cvs"}, "Unknown format"),
    ]:
        with pytest.raises(InputError, match=message):
            load(source, **options)
    monkeypatch.setitem(FORMATS, "csv", dataclasses.replace(FORMATS["csv"], max_megabytes=0))
    with pytest.raises(InputError, match="limit is 0 MB"):
        load(path)


def test_unlabelled_texts(write):
    lines = ["well, hello", ' "quoted" and; more', "one\u2028line"]
    assert load_texts(write("\r\n\r\n".join(lines), "a.txt")) == lines
    assert load_texts(write("\n".join(["text", *lines]))) == lines
    assert load_texts(write(CLEAN)) == [text for text, _ in ROWS]


def test_the_sample_says_who_wrote_it():
    table = load()
    assert list(table.columns) == ["text", "label", "spans"]
    assert table.equals(load("sample"))
    assert "model-written" in notes(table)


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series])
def test_as_table_takes_any_sequence(kind):
    assert as_table(kind(["a", "b"])).to_dict("list") == {"text": ["a", "b"]}


def test_as_table_leaves_labels_and_its_input_alone():
    columns = {"Class": [1, 2], "Sentence": ["a b", None], "spans": [[(0, 1, "x")], None]}
    data = pd.DataFrame(columns | {"answers": [[[2, 3]], []]}, index=[7, 7])
    before = data.copy()
    table = as_table(data)
    assert table.to_dict("index") == {
        0: {"text": "a b", "label": 1, "spans": [(0, 1, "x")], "answers": [(2, 3)]},
        1: {"text": "", "label": 2, "spans": [], "answers": []},
    }
    assert (type(table["spans"][0][0]), type(table["answers"][0][0])) == (Span, Answer)
    assert table["label"].dtype == data["Class"].dtype
    pd.testing.assert_frame_equal(data, before)
    pd.testing.assert_frame_equal(as_table(table), table)


@pytest.mark.parametrize("data", [None, 3, [("a", "b")], np.array([["a"]])])
def test_as_table_refuses_other_things(data):
    with pytest.raises(InputError):
        as_table(data)


@pytest.mark.parametrize(
    ("name", "options", "rows", "classes"),
    [
        ("atis/atis_100.tsv", {"text": 0, "label": 1}, 100, 17),
        ("banking77/train.csv", {}, 10_003, 77),
        ("cola/in_domain_train.tsv", {"text": 3, "label": 1}, 8551, 2),
        ("emotion/test.txt", {}, 2000, 6),
        ("gnad10k/test.csv", {"text": 1, "label": 0}, 1028, 9),
        ("huffpost/huff_500.tsv", {}, 500, 5),
        ("sst2/stsa.binary.test", {"format": "label-first"}, 1821, 2),
        ("yahoo/yahoo_500.tsv", {}, 500, 10),
    ],
)
def test_public_files(shared_data, name, options, rows, classes):
    table = load(shared_data / "original" / name, **options)
    assert (len(table), table["label"].nunique()) == (rows, classes)
