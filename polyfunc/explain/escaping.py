"""Users' text for LaTeX's text mode, in what pdfLaTeX has without any package."""

import re
import unicodedata
from html.entities import html5

_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
    " upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = {name: html5[f"{name};"] for name in _NAMES.split()}
_SYMBOLS = (
    "varsigma varphi vartheta varpi varrho ell hbar nabla sum prod int le ge ne"
    " approx sim equiv propto mp in perp parallel angle langle rangle leftarrow rightarrow"
    " uparrow downarrow leftrightarrow odot oplus"
)
_MATH = {html5[f"{name};"]: f"\\{name}" for name in [*GREEK, *_SYMBOLS.split()]} | {
    "°": r"^\circ",
    "∂": r"\partial",
    "∞": r"\infty",
    "\N{COMBINING RIGHT ARROW ABOVE}": r"\vec{}",
    "√": r"\surd",
    "\N{PRIME}": "'",
    "\N{MINUS SIGN}": "-",
    "\N{DOT OPERATOR}": r"\cdot",
    "\N{BULLET OPERATOR}": r"\cdot",
    "\N{INCREMENT}": r"\Delta",
    "\N{GREEK SMALL LETTER OMICRON}": "o",
}
# The capitals that have no command, since they look like Latin ones.
_LOOKALIKES = dict(zip("αβεζηικμνορτχ".upper(), "ABEZHIKMNOPTX", strict=True))
_LETTERS = {
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "đ": r"\rlap{\raisebox{.75ex}{\kern.2em-}}d",
    "Đ": r"\rlap{\raisebox{.2ex}{-}}D",
    "Ð": r"\rlap{\raisebox{.2ex}{-}}D",
    "ð": r"\ensuremath{\partial}",
    "þ": "th",
    "Þ": "Th",
    "\N{LATIN SMALL LETTER DOTLESS I}": r"\i{}",
    "\N{MODIFIER LETTER APOSTROPHE}": "'",
    "\N{MODIFIER LETTER PRIME}": r"\ensuremath{'}",
    "\N{FRACTION SLASH}": "/",
}
_SPECIAL = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": "{}`",
}
_ESCAPES = (
    {character: rf"\ensuremath{{{command}}}" for character, command in _MATH.items()}
    | _LOOKALIKES
    | _LETTERS
    | _SPECIAL
    | {chr(code): " " for code in (*range(32), *range(127, 160))}
)
# LaTeX reads these as they are: most of Windows-1252.
_NATIVE = set(bytes(range(32, 256)).decode("cp1252", "ignore")) - set(
    b"\xab\xbb\x82\x84\x8b\x9b".decode("cp1252")
)
_ACCENTS = {
    unicodedata.lookup(f"COMBINING {name}"): template
    for name, template in {
        "GRAVE ACCENT": r"\`{%s}",
        "ACUTE ACCENT": r"\'{%s}",
        "CIRCUMFLEX ACCENT": r"\^{%s}",
        "TILDE": r"\~{%s}",
        "MACRON": r"\={%s}",
        "OVERLINE": r"\={%s}",
        "BREVE": r"\u{%s}",
        "DOT ABOVE": r"\.{%s}",
        "DIAERESIS": r"\"{%s}",
        "RING ABOVE": r"\r{%s}",
        "DOUBLE ACUTE ACCENT": r"\H{%s}",
        "CARON": r"\v{%s}",
        "DOT BELOW": r"\d{%s}",
        "CEDILLA": r"\c{%s}",
        "COMMA BELOW": r"\textcommabelow{%s}",
        "OGONEK": r"%s\llap{\raisebox{-.6ex}{\tiny c}}",
        "HORN": "%s'",
        "HOOK ABOVE": r"%s\llap{\raisebox{1.2ex}{\tiny ?}\kern.1em}",
    }.items()
}
_GREEK_ACCENTS = {
    "\N{COMBINING ACUTE ACCENT}": r"\acute",
    "\N{COMBINING GRAVE ACCENT}": r"\grave",
    "\N{COMBINING CIRCUMFLEX ACCENT}": r"\hat",
    "\N{COMBINING TILDE}": r"\tilde",
    "\N{COMBINING MACRON}": r"\bar",
    "\N{COMBINING DOT ABOVE}": r"\dot",
    "\N{COMBINING DIAERESIS}": r"\ddot",
}
_SCRIPTS = {"<sub>": r"\textsubscript{%s}", "<super>": r"\textsuperscript{%s}"}
_SYMBOL_BLOCKS = range(0x2000, 0x2C00)
_WITH_ITS_MARKS = re.compile("(?s).[\u0300-\u036f]*")


def escape(text: str) -> str:
    """Letters of scripts other than Latin and Greek stay as they are, for XeLaTeX and LuaLaTeX."""
    clusters = _WITH_ITS_MARKS.findall(unicodedata.normalize("NFC", text))
    return re.sub("-(?=-)", "-{}", "".join(map(_cluster, clusters)))


def _cluster(cluster: str) -> str:
    """A character and the accents on it."""
    if cluster in _ESCAPES or cluster in _NATIVE:
        return _ESCAPES.get(cluster, cluster)
    if _is_other_script(unicodedata.normalize("NFKD", cluster)[0]):
        return cluster
    base, *marks = list(unicodedata.normalize("NFD", cluster))
    if not marks:
        return _without_accents(base)
    if base in _MATH and set(marks) <= _GREEK_ACCENTS.keys():
        accents = "".join(_GREEK_ACCENTS[mark] + "{" for mark in reversed(marks))
        return rf"\ensuremath{{{accents}{_MATH[base]}{'}' * len(marks)}}}"
    text = _cluster(base)
    for mark in marks:
        text = _ACCENTS[mark] % text if mark in _ACCENTS else text + _code_point(mark)
    return text


def _without_accents(character: str) -> str:
    plain = unicodedata.normalize("NFKC", character)
    if plain == character:
        return _code_point(character)
    form = unicodedata.decomposition(character).partition(" ")[0]
    return _SCRIPTS.get(form, "%s") % escape(plain)


def _is_other_script(character: str) -> bool:
    script = unicodedata.name(character, "").partition(" ")[0]
    is_letter = unicodedata.category(character)[0] in "LM" and ord(character) not in _SYMBOL_BLOCKS
    return is_letter and script not in ("LATIN", "GREEK", "MODIFIER", "COMBINING")


def _code_point(character: str) -> str:
    return f"{{[U+{ord(character):04X}]}}"
