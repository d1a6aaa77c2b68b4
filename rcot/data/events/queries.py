"""Queries in varied wording, each with the plan that it means."""

import functools
import random
import re
from dataclasses import replace
from importlib import resources
from typing import Any, Literal

from ruamel.yaml import YAML

from rcot.data.events.grammar import Tense, expand, inflect
from rcot.policy.tracks.plan import COUNTS, EDGES, RELATIONS, Plan, Step

Wording = Literal["sft", "grpo", "test"]
Said = tuple[str, tuple[Step, ...]]  # a verb phrase, and the steps that it means

HELD_OUT: dict[int, Wording] = {7: "grpo", 8: "test"}  # by a phrase's place among nine
OPPOSITE = {"left": "right", "right": "left"}
COMMON = ("moves", "moves SIDE", "moves SIDE", "moves closer", "moves away", "still", "jumps")
MOMENTS = {
    "start": "{at the start|at first|in the beginning|in the first frame|initially|to begin with}",
    "end": "{at the end|in the end|in the last frame|by the end|when the clip ends|finally}",
}


@functools.cache
def _bank() -> dict[str, Any]:
    text = resources.files(__package__).joinpath("wording.yaml").read_text("utf-8")
    return dict(YAML(typ="safe").load(text))


class Writer:
    """For `grpo` and `test`, every query has a phrase that no other wording has."""

    def __init__(self, wording: Wording, rng: random.Random) -> None:
        self.wording, self.rng, self.bank = wording, rng, _bank()

    def query(self) -> tuple[str, Plan]:
        makers = {self._event: 11, self._ordered: 4}
        if self.wording == "sft":
            makers |= {self._plain: 2, self._ranked: 3, self._indirect: 1}
        makers |= {self._caption: 6} if self.wording == "grpo" else {}
        (make,) = self.rng.choices(list(makers), list(makers.values()))
        text, plan = make()
        if self._chance(0.06) and text.startswith("the "):
            text = self._say("{find|segment|track|show me|please find|where is} ") + text
        if self._chance(0.12):
            text = text[0].upper() + text[1:] + ("" if text.endswith("?") else self._say("{.|}"))
        return text, plan

    def _plain(self) -> tuple[str, Plan]:
        count = self._count(0.2)
        text, plan = self._subject(count, looks=0.85, vague=0)
        steps: tuple[Step, ...] = ()
        if self._chance(0.2):
            name = self.rng.choice(list(self.bank["adjectives"]))
            text, steps = f"{self.rng.choice(self.bank['adjectives'][name])} {text}", (Step(name),)
        return self._the(count) + text + self._aside(0.35), _with(plan, steps, count)

    def _caption(self) -> tuple[str, Plan]:
        """A place is no direction: "walking in a field" does not enter, nor "across it" cross."""
        noun, plan = self._subject("", vague=0)
        verb = inflect(self._listed(self.bank["captions"]["verbs"]), "ing")
        place = self._listed(self.bank["captions"]["places"])
        link = self._say("{in|in|in|in|on|through|around|across} {the|the|a}")
        return f"{self._say('{a|a|the}')} {noun} {verb} {link} {place}", _with(
            plan, (Step("moves"),), ""
        )

    def _indirect(self) -> tuple[str, Plan]:
        if self._chance(0.3):
            return self._listed(self.bank["riddles"]), Plan("any", steps=(Step("known"),))
        kind = self.rng.choice(list(self.bank["general"]))
        fact = inflect(self._listed(self.bank["facts"]), "singular")
        text = f"the {self._listed(self.bank['general'][kind])} {self._say('{that|which}')} {fact}"
        if kind == "any" and self._chance(0.3):
            text = self._say("{what|something that|whatever} ") + fact
        return text, Plan(kind, steps=(Step("known"),))

    def _event(self) -> tuple[str, Plan]:
        count = self._count(0.2)
        noun, plan = self._subject(count)
        phrase, steps = self._verb_phrase(plural=bool(count))
        if self._chance(0.14):
            more, further = self._verb_phrase(plural=bool(count), usual=True)
            marked = more if "*" in more.split()[0] or more.startswith("never") else "*" + more
            phrase += self._say(" {and|and|and then|but} ") + marked
            steps += tuple(step for step in further if step not in steps)
        elif self._chance(0.1) and not re.match(r"never|hardly|barely|scarcely", phrase):
            plain = phrase.replace("*", "")
            denied = "be not" + plain[2:] if plain.startswith("be ") else "do not " + plain
            phrase = self.rng.choice([denied, "never *" + phrase.lstrip("*")])
            steps = (replace(steps[0], negated=True),)
        text, tense = self._sentence(noun, plan, phrase, count)
        said = tuple(replace(s, phrase=_as_said(s.phrase, tense, text)) for s in steps)
        return text, _with(plan, said, count)

    def _ordered(self) -> tuple[str, Plan]:
        order = self.rng.choice(["first"] * 4 + ["last"] * 4 + ["second"] * 2 + ["third"])
        count = self.rng.choice(["two", "three"]) if self._chance(0.15) else ""
        count = count if order in ("first", "last") else ""
        noun, plan = self._subject(count, vague=0.05)
        timed = ("enters", "enters EDGE", "exits", "exits EDGE", "jumps")
        phrase, steps = self._verb_phrase(False, favoured=timed)
        tense: Tense = "base"
        if count or self._chance(0.45):
            tense = self.rng.choice(["base", "base", "plural" if count else "singular"])
            link = "to" if tense == "base" else "who" if plan.kind == "person" else "that"
            subject = " ".join(word for word in (order, count, noun) if word)
            text = f"the {subject} {link} {inflect(phrase, tense)}"
        else:
            late = self.rng.choice(self.bank["orders"][order])
            text, tense = self._sentence(noun, plan, f"{phrase} {late}", count, aside=0)
        said = tuple(replace(s, phrase=_as_said(s.phrase, tense, text)) for s in steps)
        return text, _with(plan, (*said, Step(order)), count)

    def _ranked(self) -> tuple[str, Plan]:
        count = "two" if self._chance(0.08) else ""
        noun, plan = self._subject(count, vague=0.05)
        name = self.rng.choice(list(self.bank["ranks"]))
        ways, step = self.bank["ranks"][name], Step(name)
        if self._chance(0.3):
            noun, steps = f"{self.rng.choice(ways['before'])} {noun}", (step,)
            if self._chance(0.6):
                return self._the(count) + noun + self._aside(0.2), _with(plan, steps, count)
            phrase, before = self._verb_phrase(bool(count), actions=0)
            return self._sentence(noun, plan, phrase, count)[0], _with(plan, before + steps, count)
        phrase = self._say(self.rng.choice(ways["after"]))
        if self._chance(0.2):
            other, meant = self._other()
            near = self._chance(0.65)
            words = "{closest to|nearest to|nearest}" if near else "{farthest|furthest} from"
            phrase = f"be {self._say(words)} {other}"
            step = Step("nearest to" if near else "farthest from", other=meant)
        if phrase.startswith("be ") and self._chance(0.4):
            phrase, step = self._at_a_moment(phrase, step)
        return self._sentence(noun, plan, phrase, count)[0], _with(plan, (step,), count)

    def _at_a_moment(self, phrase: str, step: Step) -> tuple[str, Step]:
        moment = self.rng.choice(list(MOMENTS))
        verb = {"start": "{start|start out|begin|start off}", "end": "{end up|finish|wind up}"}
        ways = [f"{phrase} {MOMENTS[moment]}", verb[moment] + phrase[2:]]
        ways += ["be {already|initially}" + phrase[2:]] * (moment == "start")
        return self._say(self.rng.choice(ways)), replace(step, moment=moment)

    def _verb_phrase(
        self,
        plural: bool,
        usual: bool = False,
        favoured: tuple[str, ...] = COMMON,
        actions: float = 0.17,
    ) -> Said:
        wording = "sft" if usual else self.wording
        if wording == "sft" and self._chance(actions):
            action = self._listed(self.bank["actions"])
            return action, (Step("does", phrase=action),)
        if wording == "sft" and self._chance(0.22 if plural else 0.05):
            name = self.rng.choice(list(self.bank["mutual"]))
            return self._placed(self._say(self.rng.choice(self.bank["mutual"][name])), Step(name))
        phrases = self.bank["events"] | self.bank["relations"]
        own = {
            name: [p for n, p in enumerate(listed) if HELD_OUT.get(n % 9, "sft") == wording]
            for name, listed in phrases.items()
        }
        names = [name for name in own if own[name]]
        weights = [2 + len(own[name]) + 5 * favoured.count(name) for name in names]
        (name,) = self.rng.choices(names, weights)
        side, edge = self.rng.choice(EDGES[:2]), self.rng.choice(EDGES + EDGES[:2] * 3)
        phrase = self._say(self.rng.choice(own[name]))
        for mark, word in {"SIDE": side, "OPPOSITE": OPPOSITE[side], "EDGE": edge}.items():
            phrase, name = phrase.replace(mark, word), name.replace(mark, word)
        if name not in RELATIONS:
            return phrase, (Step(name),)
        other, meant = self._other()
        return self._placed(phrase.replace("X", other), Step(name, other=meant))

    def _placed(self, phrase: str, step: Step) -> Said:
        if step.name in ("with", "left of", "right of") and phrase[:3] == "be ":
            phrase, step = self._at_a_moment(phrase, step) if self._chance(0.5) else (phrase, step)
        return phrase, (step,)

    def _other(self) -> tuple[str, Plan | None]:
        if self._chance(0.3):
            others = "{the other|the other one|the others|another|another one|the rest|the group"
            return self._say(others + "|the other two|its companion|the pair|everyone else}"), None
        noun, plan = self._subject(self._count(0.12), looks=0.25, vague=0)
        if self._chance(0.08):
            name = self.rng.choice(list(self.bank["adjectives"]))
            noun = f"{self.rng.choice(self.bank['adjectives'][name])} {noun}"
            plan = replace(plan, steps=(Step(name),))
        return self._say("{the|the|the|the|the|a|his|her|the other|another} ") + noun, plan

    def _subject(self, count: str, looks: float = 0.25, vague: float = 0.1) -> tuple[str, Plan]:
        """A noun phrase without its article, and the plan that finds it."""
        if self._chance(vague):
            kind = self.rng.choice(["any", "any", *self.bank["general"]])
            noun = "one" if kind == "any" else self._listed(self.bank["general"][kind])
            return noun + "s" * bool(count), Plan(kind)
        (kind,) = self.rng.choices(list(self.bank["nouns"]), [4, 4, 2, 1.5])
        one, _, several = self._listed(self.bank["nouns"][kind]).partition("/")
        noun = (several or one + "s") if count else one
        if self._chance(looks):
            noun = self._described(noun, kind)
        return noun, Plan(kind, noun)

    def _described(self, noun: str, kind: str) -> str:
        colour, second = (self._listed(self.bank["colours"]) for _ in range(2))
        quality = self._listed(self.bank["qualities"][kind])
        if kind == "person":
            worn = f"{colour} {self._listed(self.bank['clothes'])}"
            ways = [f"{noun} {{in|in|wearing|with}} {{a|the}} {worn}", f"{quality} {noun}"]
            ways += [f"{noun} {{in|dressed in}} {colour}", f"{quality} {noun} in a {worn}"]
            ways += [f"{noun} in a {worn} and {{a cap|jeans|shorts|glasses|black trousers}}"]
        else:
            mark = re.sub(r"^(a )?", rf"\g<0>{second} ", self._listed(self.bank["markings"]))
            ways = [f"{colour} {noun}", f"{quality} {noun}", f"{quality} {colour} {noun}"]
            ways += [f"{{{colour} |}}{noun} with {mark}"]
        return self._say(self.rng.choice(ways))

    def _sentence(
        self, noun: str, plan: Plan, phrase: str, count: str, aside: float = 0.18
    ) -> tuple[str, Tense]:
        present: Tense = "plural" if count else "singular"
        link = self._say("{who|who|that}" if plan.kind == "person" else "{that|that|that|which}")
        frames: list[tuple[str, Tense]] = [(f"{self._the(count)}{noun} {link} @", present)] * 7
        frames += [(f"{self._the(count)}{noun} {link} @", "past")]
        if not phrase.startswith("do not"):
            frames += [(f"{self._the(count)}{noun} @", "ing")] * 3
        if not phrase.startswith(("be ", "do not")):
            frames += [(f"{self._the(count)}{noun} {link} {inflect('be', present)} @", "ing")]
        if count in ("", "all"):
            frames += [(f"which {noun} @?", present)]
        if not count and plan.phrase == noun and re.fullmatch(r"\w+", noun):
            frames += [(f"{{of|among}} {{the two|the|all the}} {noun}s, the one {link} @", present)]
        if not count and (noun, plan.kind) == ("one", "any"):
            frames += [("{whoever|whoever|whatever|who|what} @", present)] * 8
        frame, tense = self.rng.choice(frames)
        said = inflect(phrase, tense) + self._aside(aside)
        said = re.sub(r"^being (?=\w+ \w)", self._say("{|being }"), said)
        said = said.replace("es not ", "esn't ") if self._chance(0.4) else said
        return self._say(frame).replace("@", said), tense

    def _count(self, chance: float) -> str:
        counts = ["all"] * 6 + ["two"] * 4 + ["three", "four"]
        return self.rng.choice(counts) if self._chance(chance) else ""

    def _the(self, count: str) -> str:
        articles = {"": "{the|the|the|the|the|a|}", "all": "{the|the|the|all the|all|}"}
        articles |= {"two": "{the two|the two|two|both}"}
        return (self._say(articles.get(count, f"{{the |}}{count}")) + " ").lstrip()

    def _aside(self, chance: float) -> str:
        return " " + self._listed(self.bank["asides"]) if self._chance(chance) else ""

    def _listed(self, words: str) -> str:
        return self.rng.choice(words.split(", "))

    def _say(self, template: str) -> str:
        return expand(template, self.rng)

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def _with(plan: Plan, steps: tuple[Step, ...], count: str) -> Plan:
    return replace(plan, steps=steps + ((Step(count),) if count in COUNTS else ()))


def _as_said(action: str, tense: Tense, text: str) -> str:
    """An action in the query's own words, which a model has only to copy."""
    return said if (said := inflect(action, tense)) in text else action
