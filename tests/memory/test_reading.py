"""The formats' readers, without the process that they run in."""

from contextvars import copy_context
from datetime import timedelta
from io import BytesIO
from pathlib import Path

import docx
import pytest
from fpdf import FPDF
from openpyxl import Workbook
from PIL import Image

from memory.passages import windows_of_document
from memory.reading import delimited, excel, html, mail, markdown, pdf, scans, word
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


def test_a_running_head_goes_however_the_page_is_spaced():
    report = Report()
    for name in ("Doors", "Lifts", "Stairs"):
        report.add_page()
        report.cell(0, 5, f"{name} are kept clear.")

    assert lines(pdf, report.output()) == [
        f"{w} are kept clear." for w in ("Doors", "Lifts", "Stairs")
    ]


def test_a_page_that_a_browser_printed_loses_its_heads():
    found = lines(pdf, (FILES / "printed.pdf").read_bytes())

    assert [line for line in found if not line.startswith("City: ")] == [
        "Some words about caps go here.",
        "The end.",
    ]


def test_a_slides_background_is_not_a_tables_frame_and_a_new_table_has_its_own_columns():
    deck = FPDF(format=(200, 150))
    deck.set_font("helvetica")
    for rows in ([("City", "Cap"), ("Lyon", "120")], [("Meal", "Limit"), ("Lunch", "15")]):
        deck.add_page()
        with deck.local_context(fill_color=255):
            deck.rect(0, 0, 200, 150, "F")
        if rows[0][0] == "City":
            deck.cell(0, 20, "Our limits.", align="C", new_x="LMARGIN", new_y="NEXT")
        with deck.table(rows, width=100, first_row_as_headings=False):
            pass

    assert lines(pdf, deck.output()) == ["Our limits.", ROWS[0], "Meal: Lunch | Limit: 15"]


def test_a_scan_is_read_despite_its_scanners_stamp():
    scan = FPDF(format=(50, 100))
    scan.add_page()
    scan.image(Image.new("L", (5, 10)), 0, 0, 50)
    scan.set_font("helvetica", size=8)
    scan.text(5, 97, "Scanned by Acme")

    [warning] = contents_of(pdf.read(bytes(scan.output())), 9).warnings
    with_ocr = copy_context()
    with_ocr.run(scans.scan_reader.set, lambda page: "Gate 12.")

    assert with_ocr.run(lines, pdf, scan.output()) == ["Scanned by Acme", "Gate 12."]
    assert "page 1, which could not be read" in warning


@pytest.mark.parametrize(
    ("content", "last"),
    [
        (
            "Name,Team\nAna,HR\nBo,IT\n\nRoom,Floor,Use\nOak,Top,Calls",
            "Room: Oak | Floor: Top | Use: Calls",
        ),
        ("Land,Lead,Cap\n,Ann,n/a\nPeru,Bo,2", "Land: Peru | Lead: Bo | Cap: 2"),
        ("Report,,May\n\nItem,Count,Price\nNut,1,2", "Item: Nut | Count: 1 | Price: 2"),
        ("City,Cap\n,EUR\nLyon,120", "City: Lyon | Cap EUR: 120"),
        ("Owner:,Maya\nTeam:,Finance", "Team: | Finance"),
    ],
)
def test_no_value_is_taken_for_a_columns_name(content, last):
    assert lines(delimited, content)[-1] == last


def test_a_word_table_with_its_names_down_the_side_has_no_header():
    document = docx.Document()
    for row, (name, value) in zip(
        document.add_table(2, 2).rows, [("Owner", "Maya"), ("Team", "Finance")], strict=True
    ):
        row.cells[0].paragraphs[0].add_run(name).bold = True
        row.cells[1].text = value
    document.save(saved := BytesIO())

    assert lines(word, saved.getvalue()) == ["Owner | Maya", "Team | Finance"]


def test_hours_run_past_a_day():
    book = Workbook()
    book.active.append(["Week", timedelta(hours=37.5)])
    book.save(saved := BytesIO())

    assert lines(excel, saved.getvalue()) == ["Week | 37:30:00"]


def test_a_page_loses_its_furniture_and_keeps_what_a_click_unfolds():
    page = """<header><h1>Wiki</h1>Sign in</header><div class="left sidebar">Other pages</div>
        <div id=cookie-banner>Cookies</div><aside>Related</aside><div class="page sidebar"><article>
        <h1>Leave</h1><h2><button aria-controls=a>How?</button></h2><p id=a hidden>Ask Bo.
        <p hidden>Draft<p><button>Print</button></article></div><div id=footer>Copyright</div>"""

    [passage] = contents_of(html.read(page.encode()), 9).passages

    assert (passage.headings, passage.text) == (("Leave", "How?"), "Ask Bo.")


def test_a_site_generators_tags_leave_only_their_words():
    page = (
        'Ask in {% channel "hr-help" %}.{% include "a/b.html" %}{{< br >}} Type `{% if a %}`.'
        "\n\n```\n{% raw %}\n```"
    )

    assert lines(markdown, page) == [
        "Ask in hr-help. Type `{% if a %}`.",
        "```",
        "{% raw %}",
        "```",
    ]


@pytest.mark.parametrize(("named", "actual"), [("iso-8859-1", "cp1252"), ("us-ascii", "utf-8")])
def test_an_emails_encoding_is_taken_as_mail_programs_take_it(named, actual):
    message = f"Subject: Hi\nContent-Type: text/plain; charset={named}\n\n“Café” 5 €"

    assert lines(mail, message.encode(actual)) == ["“Café” 5 €"]


@pytest.mark.parametrize("head", [["Acme"], ["Acme", "Internal"]])
def test_a_head_that_touches_the_text_goes_but_a_numbered_heading_stays(head):
    def read(head_of):
        report = FPDF()
        report.set_font("helvetica", size=10)
        for number, name in enumerate(["Doors", "Lifts", "Stairs"]):
            report.add_page()
            for place, text in enumerate(head_of(number)):
                report.text(10 + 160 * place, 20, text)
            for y in (25, 30, 35, 40):
                report.text(10, y, f"{name} are kept clear of boxes, as rule {y} says.")
        return " ".join(lines(pdf, report.output()))

    assert ("Acme" in read(lambda _: head), read(lambda _: head).count("boxes")) == (False, 12)
    assert "Step 2" in read(lambda number: [f"Step {number}"])


def test_a_word_table_in_a_frame_is_headed_by_its_bold_figures():
    document = docx.Document()
    prices = document.add_table(1, 1).cell(0, 0).add_table(0, 3)
    for row in [("Seats", "10", "50"), ("Basic", "9", "8")]:
        for cell, text in zip(prices.add_row().cells, row, strict=True):
            cell.paragraphs[0].add_run(text).bold = row[0] == "Seats"
    document.save(saved := BytesIO())

    assert lines(word, saved.getvalue()) == ["Seats: Basic | 10: 9 | 50: 8"]
