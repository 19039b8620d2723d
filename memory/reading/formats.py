"""The formats that can be read."""

from enum import Enum


class Format(Enum):
    """Each has the module that reads it, what a message calls it, and its suffixes."""

    PDF = "pdf", "a PDF", ".pdf"
    DOCX = "word", "a Word document (DOCX)", ".docx"
    ODT = "odt", "an OpenDocument text (ODT)", ".odt"
    PPTX = "slides", "a PowerPoint deck (PPTX)", ".pptx"
    XLSX = "excel", "an Excel workbook (XLSX)", ".xlsx .xlsm"
    CSV = "delimited", "a table (CSV)", ".csv .tsv"
    HTML = "html", "a web page (HTML)", ".html .htm .xhtml"
    MAIL = "mail", "an e-mail", ".eml"
    TEXT = "markdown", "text", ".md .markdown .mdx .txt .text"

    def __init__(self, module: str, label: str, suffixes: str) -> None:
        self.module, self.label, self.suffixes = module, label, suffixes.split()


SUFFIXES = {suffix: each for each in Format for suffix in each.suffixes}
NAMES = "PDF, DOCX, ODT, PPTX, XLSX, CSV, HTML, e-mail (.eml), Markdown or text"
