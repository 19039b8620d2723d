"""The formats' readers, without the process that they run in."""

from pathlib import Path

import pytest
from fpdf import FPDF

from memory.passages import windows_of_document
from memory.reading import delimited, excel, html, markdown, pdf
from memory.reading.cutting import PASSAGE_BYTES, contents_of

FILES = Path(__file__).parent / "files"
ROWS = ["City: Lyon | Cap: 120", "City: Oslo | Cap: 180"]


def lines(reader, content):
    content = content.encode() if isinstance(content, str) else bytes(content)
    passages = contents_of(reader.read(content), 100).passages
    return [line for passage in passages for line in passage.text.splitlines()]


@pytest.mark.parametrize(
    ("reader", "content"),
    [
        (delimited, "City,Cap\nLyon,120\nOslo,180"),
        (delimited, "Caps, 2026;\r\n;\r\nCity;Cap\r\nLyon;120\r\n;\r\nCity;Cap\r\nOslo;180\r\n"),
        (delimited, "sep=|\nCity|Cap\nLyon|120\nOslo|180"),
        (markdown, "| **City** | Cap |\n|-|-|\n| Lyon | 120 |\n| Oslo | 180 |"),
        (
            markdown,
            "<table><tr><th>City<th>Cap\n\n    <tr><td>Lyon<td>120<tr><td>Oslo<td>180</table>",
        ),
        (html, "<nav>Home</nav><table><tr><td>City<td>Cap<tr><td>Lyon<td>120<tr><td>Oslo<td>180"),
    ],
)
def test_each_row_names_its_columns(reader, content):
    assert lines(reader, content) == ROWS


def test_a_second_table_in_a_sheet_has_its_own_columns():
    found = lines(delimited, "City,Cap\nLyon,120\nOslo,180\n\nMeal,Limit\nLunch,15")

    assert found == [*ROWS, "Meal: Lunch | Limit: 15"]


def test_a_header_of_two_rows_is_known_without_merged_cells():
    found = lines(delimited, "City,Cap,,Note\n,Low,High,\nLyon,90,120,Quiet")

    assert found == ["City: Lyon | Cap Low: 90 | Cap High: 120 | Note: Quiet"]


def test_merged_cells_label_all_that_they_cover():
    page = "<table><tr><th>Land<th>City<tr><td rowspan=2>France<td>Lyon<tr><td>Nice</table>"

    assert lines(html, page) == ["Land: France | City: Lyon", "Land: France | City: Nice"]
    assert lines(excel, (FILES / "policy.xlsx").read_bytes())[-1] == (
        "Grade: Senior | Mileage Rate: €0.50 | Mileage Share: 15% | From: 2026-03-01"
    )


def test_each_piece_of_a_long_row_starts_with_its_label():
    pieces = lines(delimited, f"Role,Duties,Pay\nCook,{'Stirs the soup. ' * 150},9")

    assert len(pieces) == 3
    assert all(p.startswith("Role: Cook | Duties: Stirs") for p in pieces)
    assert max(map(len, pieces)) <= PASSAGE_BYTES


@pytest.mark.parametrize(
    ("address", "kept"), [("https://wiki.example/a", True), ("javascript:alert(1)", False)]
)
def test_a_page_gives_its_title_and_only_a_web_address(address, kept):
    page = f"<title>Leave</title><link rel=canonical href='{address}'><script>x</script><p>Ask."

    contents = contents_of(html.read(page.encode()), 9)

    assert contents.about == ("Leave", address * kept)
    assert [passage.text for passage in contents.passages] == ["Ask."]


def test_only_links_that_lead_somewhere_are_kept_and_none_is_embedded():
    [text] = lines(
        markdown, "See [leave](/leave/) and [the form](https://hr.example/f). " * 20 + "x"
    )[:1]

    assert text.startswith("See leave and [the form](https://hr.example/f). ")
    windows = windows_of_document(f"Rules > Leave\n{text} {text}")
    assert {window[:38] for window in windows} == {"Rules > Leave\nSee leave and [the form]"}
    assert len(windows) > 1
    assert "https" not in "".join(windows)


class Report(FPDF):
    def header(self):
        self.set_font("helvetica", size=10)
        self.cell(0, 10, "Acme handbook", new_x="LMARGIN", new_y="NEXT")

    def footer(self):
        self.set_y(-15)
        self.cell(0, 10, f"Issued in 2026, sheet {self.page_no()}")


@pytest.mark.parametrize("borders", ["ALL", "NONE", "HORIZONTAL_LINES"])
@pytest.mark.parametrize("repeats_header", [0, 1])
def test_a_pdfs_table_runs_over_pages_without_their_heads(borders, repeats_header):
    report = Report(format=(150, 150))
    report.add_page()
    rows = [("City", "Cap"), *((f"Town {n}", str(100 + n)) for n in range(40))]
    with report.table(rows, borders_layout=borders, repeat_headings=repeats_header, line_height=6):
        pass

    assert report.page_no() == 3
    assert lines(pdf, report.output()) == [f"City: {city} | Cap: {cap}" for city, cap in rows[1:]]


def test_text_that_opens_each_page_alike_is_kept():
    report = Report()
    for number in range(1, 5):
        report.add_page()
        report.multi_cell(60, 5, f"Rule {number} applies to everyone who works here, " * 4)

    text = " ".join(lines(pdf, report.output()))

    assert (text.count("applies"), "Acme" in text, "Issued" in text) == (16, False, False)
