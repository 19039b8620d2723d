"""How each language other than English words a date. No database.

The names of months, weekdays, units and near days are dateparser's. The small words around them,
which tell a date from a name or a habit, are here: as patterns, whose accents do not matter.
"""

import runpy
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

NEVER = "(?!)"


class Locale(NamedTuple):
    language: str
    # From one to ten, and with `/` between the forms of a word.
    counts: str
    # Forms of day, week, month, quarter and year that the library lacks.
    units: str
    on_day: str
    in_month: str
    in_year: str
    last: str
    this: str
    next: str
    # As in "the last seven days".
    recent: str
    ahead: str
    # Signs of a past tense, with their accents. Without one, a remark looks ahead.
    past: str
    # How the words begin that ask for whatever happened.
    whatever: str
    ago: str = NEVER
    ago_after: str = NEVER
    last_after: str = NEVER
    next_after: str = NEVER
    # Where a weekday alone is a date, what makes it a habit.
    every: str | None = None
    # What makes "tomorrow" a morning.
    morning: str = NEVER
    # In days from today.
    near_days: tuple[tuple[str, int], ...] = ()
    # Forms that the library lacks, from January on.
    months: str = ""


LOCALES = {
    "de": Locale(
        "german",
        counts="einem/einer zwei drei vier fünf sechs sieben acht neun zehn",
        units="tagen wochen monaten/monats quartal/quartalen jahren/jahres",
        on_day="am|vom|zum|den",
        in_month="im|anfang|mitte|ende",
        in_year="im jahre?",
        last="(?:letzt|vergangen|vorig)e[mnrs]?",
        this="diese[mnrs]?",
        next="(?:nächst|kommend)e[mnrs]?",
        recent="letzten|vergangenen",
        ago="vor",
        ahead="in",
        past=r"war(?:en|st)?|hatten?|wurden?|gab|gingen?|kam(?:en)?|seit"
        r"|(?:habe?n?|hat|hast|bin|ist|sind) .{0,200}"
        r"(?:ge\w\w+(?:t|en)|iert|\b(?:be|ver|er)\w+(?:t|en))",
        whatever="besproch|gesproch|geredet|passier|gescheh|gesagt|erzähl|gemacht|vereinbar|los"
        "|entschied|beschloss|neu|erwähn|zusammen|fass|zeig|gespräch|worüber|bitte",
        morning="guten|schönen|am|jede[nr]|de[mnr]|eine?[mn]?|zum|gegen|frühen|nächsten|heute"
        r"|gestern|\w+tag|mittwoch",
        near_days=(("diesen morgen", 0), ("letzte nacht", -1)),
        months="jänner feber maerz",
    ),
    "fr": Locale(
        "french",
        counts="un/une deux trois quatre cinq six sept huit neuf dix",
        units="jours semaines mois trimestre an/ans/année/années",
        on_day="le|du|au",
        in_month="en|au mois de|début|fin|mi",
        in_year="en",
        last=NEVER,
        this="ce|cette",
        next=NEVER,
        last_after="derni(?:er|ère)|passée?",
        next_after="prochaine?",
        recent="derni(?:er|ère)s",
        ago="il y a",
        ahead="dans",
        past=r"(?:ai|as|a|avons|avez|ont|suis|est|sommes|sont) (?:pas )?\w+(?:ée?s?|is?|us?|it|ert)"
        r"|étai[st]|étions|étaient|avai[st]|depuis",
        whatever="quoi|discut|parl|pass|arriv|décid|conven|racont|résum|nouv|mentionn"
        "|montr|dit|fait",
        every="le|les|du|au|un|chaque|premier|dernier",
        near_days=(("hier soir", -1), ("hier matin", -1), ("ce matin", 0), ("ce soir", 0)),
    ),
    "es": Locale(
        "spanish",
        counts="un/una dos tres cuatro cinco seis siete ocho nueve diez",
        units="días semanas meses trimestre años",
        on_day="el|del|al",
        in_month="en|(?:principios|mediados|finales|mes) de",
        in_year="en(?: el(?: año)?)?",
        last="pasad[oa]",
        this="est[ea]",
        next="próxim[oa]",
        last_after="pasad[oa]",
        next_after="próxim[oa]|que viene",
        recent="últim[oa]s",
        ago="hace",
        ahead="dentro de",
        past=r"(?!qué|café|aquí|allí|así)\w\w+(?:(?<!r)é|ó|í|aron|ieron|aban?)|fui(?:mos)?|fue|era"
        r"|(?:es)?tuv\w+|hice|hizo|hicimos|desde",
        whatever="habl|pas|ocurr|suced|dij|decid|acord|hic|hiz|resum|coment|mencion|discut|noved",
        morning="la|una|cada|media|aquella|misma|buena",
        near_days=(("pasado mañana", 2), ("esta mañana", 0), ("anoche", -1), ("antes de ayer", -2)),
    ),
    "it": Locale(
        "italian",
        counts="un/una due tre quattro cinque sei sette otto nove dieci",
        units="giorni settimane mesi trimestre anni",
        on_day="il|del|dal|al",
        in_month="ad?|in|nel(?: mese di)?|inizio|metà|fine",
        in_year="nel",
        last="scors[oa]",
        this="quest[oa]?",
        next="prossim[oa]",
        last_after="scors[oa]|passat[oa]",
        next_after="prossim[oa]",
        recent="ultim[ie]",
        ago_after="fa",
        ahead="[tf]ra",
        past=r"(?:ho|hai|ha|abbiamo|hanno|sono|siamo|è) \w+(?:[aiu]t|tt|st|ss|es)[oaie]|er[oa]",
        whatever="parl|discuss|success|accad|dett|decis|fatt|riassum|novit|raccont|cosa",
        every="il|la|di|del|ogni|un|una",
        near_days=(("dopodomani", 2), ("stamattina", 0), ("stasera", 0)),
    ),
    "pt": Locale(
        "portuguese",
        counts="um/uma dois/duas três quatro cinco seis sete oito nove dez",
        units="dias semanas meses trimestre anos",
        on_day="n[oa]|dia|em",
        in_month="em|(?:início|meados|fim|final|mês) de",
        in_year="em",
        last="passad[oa]",
        this="[nd]?est[ea]",
        next="próxim[oa]",
        last_after="passad[oa]",
        next_after="que vem",
        recent="últim[oa]s",
        ago="há|faz",
        ago_after="atrás",
        ahead="daqui a|dentro de",
        past=r"(?!estou)\w{3,}(?:ei|ou|eu|iu|aram|eram|ava|ámos)|fui|foi|fomos|era"
        r"|(?:es)?tive|desde",
        whatever="fal|convers|discut|acontec|diss|decid|combin|fiz|resum|novidad",
        near_days=(("depois de amanhã", 2),),
    ),
    "nl": Locale(
        "dutch",
        counts="een twee drie vier vijf zes zeven acht negen tien",
        units="dagen weken maanden kwartaal jaren",
        on_day="op",
        in_month="in|begin|half|eind",
        in_year="in het jaar",
        last="vorige?|afgelopen",
        this="deze|dit",
        next="volgende?|komende?|aanstaande",
        recent="afgelopen|laatste",
        ago_after="geleden",
        ahead="over",
        past=r"was|waren|had(?:den)?|ging(?:en)?|sinds|(?:heb\w*|heeft|ben|is"
        r"|zijn) .{0,200}ge\w\w+",
        whatever="besproken|gesproken|gebeur|gezegd|verteld|gedaan|afgesproken|besloten|nieuw",
        morning=r"goede|goeie|elke|iedere|de|die|een|volgende|vroege|\w+dag",
        near_days=(("vanmorgen", 0), ("vanochtend", 0), ("gisteravond", -1)),
    ),
    "pl": Locale(
        "polish",
        counts="jeden dwa/dwóch trzy/trzech cztery pięć sześć siedem osiem dziewięć dziesięć",
        units="dni/dniach tygodniu/tygodnia/tygodniach miesiącu/miesiąca/miesiące/miesięcy"
        " kwartał/kwartale roku/lata/lat",
        on_day="we?|dnia",
        in_month="we?|(?:na początku|pod koniec|w połowie)",
        in_year="w(?: roku)?",
        last="(?:zeszł|ubiegł|poprzedn)(?:ym?|im?|ego|a|ej)",
        this="tym|ten|tego|tę",
        next="(?:przyszł|następn)(?:ym?|ego|a|ej)",
        recent="ostatni(?:ch|e)",
        ago_after="temu",
        ahead="za",
        past=r"\w+(?:ł(?:a|o|y|em|am|eś|aś)?|liśmy|łyśmy|[aiye]li)",
        whatever="czym|rozmawia|omawia|omówi|mówi|powiedzia|wydarzy|stał|dział|ustali|robi|podsum",
        near_days=(("przedwczoraj", -2), ("pojutrze", 2)),
    ),
    "sv": Locale(
        "swedish",
        counts="en/ett två tre fyra fem sex sju åtta nio tio",
        units="dagar/dagarna vecka/veckan/veckor/veckorna månaden/månader kvartal/kvartalet året",
        on_day="den|på",
        in_month="i|(?:början|mitten|slutet) av",
        in_year="år",
        last="förra",
        this="denna|detta|den här",
        next="nästa",
        recent="senaste",
        ago_after="sedan|sen",
        ahead="om",
        past=r"var|hade|gick|fick|\w\w+ade",
        whatever="prat|diskuter|hände|hänt|sa|bestäm|gjor|sammanfatt",
    ),
    "ru": Locale(
        "russian",
        counts="один/одну два/две три четыре пять шесть семь восемь девять десять",
        units="дня/дней неделе/неделю/недели месяце/месяца квартал/квартале году/года/лет",
        on_day="во?",
        in_month="в(?: (?:начале|середине|конце))?",
        in_year="в",
        last=r"прошл\w\w",
        this="это[мйт]|эту",
        next=r"следующ\w\w",
        recent="последние",
        ago_after="назад",
        ahead="через",
        past=r"\w+[аеиыя]л[аио]?(?:сь|ся)?",
        whatever="обсужд|обсуд|говор|произош|случил|решил|делал|сказал|нов",
        near_days=(("позавчера", -2), ("послезавтра", 2)),
        months="январе феврале марте апреле мае июне июле августе сентябре октябре ноябре декабре",
    ),
}


@cache
def library_words(code: str) -> dict[str, Any]:
    """Read as a file, since importing dateparser compiles much that is not needed."""
    package = find_spec("dateparser")
    if not (package and package.origin):
        raise ModuleNotFoundError("dateparser")
    path = Path(package.origin).with_name("data") / "date_translation_data" / f"{code}.py"
    words: dict[str, Any] = runpy.run_path(str(path))["info"]
    return words


# Before one of these, as in "in 2000 words", a number that could be a year is a count.
_COUNTED = """
    words characters letters tokens lines pages steps pieces parts rows bytes ms milliseconds
    seconds minutes hours days years metres meters km miles cases
    mots caracteres signes lignes morceaux secondes heures jours ans exemplaires
    palabras lineas paginas pasos piezas segundos minutos horas dias anos
    palavras linhas passos parole caratteri righe pagine
    словах слов знаках знаков символах строках случаях
"""
NOT_COUNTING = rf"(?! (?:{'|'.join(_COUNTED.split())})\b)"
