"""This module gives English lemmas and inflections from WordNet's word lists."""

import gzip
import re
from collections import defaultdict
from functools import cache, lru_cache

from cognival.io.catalogue import resource

# The Swords evaluator's rules, in its order, as ending:replacement.
SUFFIXES = {
    "noun": "s: ses:s ves:f xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}
RULES = {pos: [rule.split(":") for rule in rules.split()] for pos, rules in SUFFIXES.items()}
LONGEST_LEMMA = 100
UNCHANGED_PAST = {"bet", "cast", "cost", "cut", "hit", "hurt", "let", "put", "quit", "read", "set", "shut"}


def word_class(pos: str | None) -> str:
    """Name WordNet's lists for a tag. Unlisted tags count as nouns."""
    return pos.lower() if pos and pos.lower() in RULES else "noun"


@cache
def lemmas(pos: str) -> frozenset[str]:
    packed = resource(f"wordnet/{pos}.lemmas.gz").read_bytes()
    return frozenset(gzip.decompress(packed).decode().split())


@cache
def _exceptions(pos: str) -> dict[str, list[str]]:
    lines = resource(f"wordnet/{pos}.exc").read_text(encoding="utf-8").splitlines()
    return {form: bases for form, *bases in map(str.split, lines)}


@lru_cache(maxsize=2**17)
def normal_form(word: str, pos: str) -> str:
    """Lemmatise, then fold case, as Swords does: `cars` becomes `car`, but `Cars` becomes `cars`."""
    return _lemma(word, pos).lower().strip()


def _lemma(word: str, pos: str) -> str:
    """Find a word's shortest known base form, or else keep the word."""
    known = lemmas(pos)
    if word in _exceptions(pos):
        return min(filter(known.__contains__, [word, *_exceptions(pos)[word]]), key=len, default=word)
    forms = _without_suffix([word], pos) if len(word) <= LONGEST_LEMMA else []
    found = [form for form in [word, *forms] if form in known]
    while forms and not found:
        forms = _without_suffix(forms, pos)
        found = [form for form in forms if form in known]
    return min(found, key=len, default=word)


def _without_suffix(forms: list[str], pos: str) -> list[str]:
    stems = (form.removesuffix(old) + new for form in forms for old, new in RULES[pos] if form.endswith(old))
    return list(dict.fromkeys(stems))


def inflect_like(phrase: str, model: str, lemma: str, pos: str) -> str:
    """Give a lemma the form that `model` has of its own `lemma`: `look at` like `Took` is `Looked at`."""
    words = phrase.split()
    if words and (ending := _ending(model.lower(), pos)) and model.lower() != lemma.lower():
        head = -1 if pos == "noun" else 0
        # What is inflected already, or unknown, stays as it is.
        if words[head] in lemmas(pos) and (pos == "verb" or normal_form(words[head], pos) == words[head]):
            words[head] = _inflect(words[head], ending, pos, participle=model.endswith(("n", "ne")))
    inflected = " ".join(words)
    return inflected[:1].upper() + inflected[1:] if model[:1].isupper() else inflected


def _ending(form: str, pos: str) -> str | None:
    """Tell which inflection a word has."""
    if pos == "noun":
        return "s"
    if pos == "verb":
        if form in ("am", "are"):
            return None
        return "ing" if form.endswith("ing") else "s" if form.endswith("s") and form != "was" else "ed"
    return "est" if form.endswith("st") else "er"


@cache
def _irregular_forms(pos: str) -> dict[tuple[str, str | None], list[str]]:
    """Gather WordNet's irregular forms."""
    forms = defaultdict(list)
    for form, bases in _exceptions(pos).items():
        for base in bases:
            if form != base:
                forms[base, _ending(form, pos)].append(form)
    return dict(forms)


def _inflect(word: str, ending: str, pos: str, participle: bool) -> str:
    """Give a lemma an inflection."""
    if ending == "ed" and word in UNCHANGED_PAST:
        return word
    if irregular := _irregular_forms(pos).get((word, ending)):
        return max(irregular, key=lambda form: form.endswith(("n", "ne")) == participle)
    if pos in ("adj", "adv") and len(re.findall("[aeiouy]+", word.removesuffix("e"))) > 1:
        return f"{'more' if ending == 'er' else 'most'} {word}"
    if ending != "ing" and re.search("[^aeiou]y$", word):
        return f"{word[:-1]}i{'es' if ending == 's' else ending}"
    if ending == "s":
        return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) or word in ("do", "go") else "s")
    keeps_e = ending == "ing" and (word == "be" or word.endswith(("ee", "oe", "ye")))
    return (word if keeps_e else word.removesuffix("e")) + ending
