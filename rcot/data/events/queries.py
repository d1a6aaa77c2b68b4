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

# Of every nine phrases in a list, the eighth and ninth are kept out of the `sft` wording.
HELD_OUT: dict[int, Wording] = {7: "grpo", 8: "test"}
OPPOSITE = {"left": "right", "right": "left"}
COMMON = ("moves", "moves SIDE", "moves SIDE", "moves closer", "moves away", "still", "jumps")
TIMED = ("enters", "enters EDGE", "exits", "exits EDGE", "jumps")  # events that have a clear order
MOMENTS = {
    "start": "{at the start|at first|in the beginning|in the first frame|initially|to begin with}",
    "end": "{at the end|in the end|in the last frame|by the end|when the clip ends|finally}",
}
MOMENT_VERBS = {"start": "{start|start out|begin|start off}", "end": "{end up|finish|wind up}"}
THE_OTHERS = (
    "{the other|the other one|the others|another|another one|the rest|the group"
    "|the other two|its companion|the pair|everyone else}"
)
ARTICLES = {  # by the query's count
    "": "{the|the|the|the|the|a|}",
    "all": "{the|the|the|all the|all|}",
    "two": "{the two|the two|two|both}",
}


@functools.cache
def _bank() -> dict[str, Any]:
    text = resources.files(__package__).joinpath("wording.yaml").read_text("utf-8")
    return dict(YAML(typ="safe").load(text))


class Writer:
    """Writes random queries from the phrases of wording.yaml.

    For `grpo` and `test`, every query has a phrase that no other wording has.

    In a template, {a|b} is a random choice, and an alternative that is repeated is more likely.
    A `count` is "" for one target, or else a word such as "two" or "all". All the methods share
    one random stream, so a change in the order of any two draws changes every later query.
    """

    def __init__(self, wording: Wording, rng: random.Random) -> None:
        self.wording = wording
        self.rng = rng
        self.bank = _bank()

    def query(self) -> tuple[str, Plan]:
        """The next query, and the plan that it means."""
        odds = {self._event: 11, self._ordered: 4}
        if self.wording == "sft":
            odds |= {self._plain: 2, self._ranked: 3, self._indirect: 1}
        if self.wording == "grpo":
            odds[self._caption] = 6
        (write,) = self.rng.choices(list(odds), list(odds.values()))
        text, plan = write()
        if self._chance(0.06) and text.startswith("the "):
            text = self._say("{find|segment|track|show me|please find|where is} ") + text
        if self._chance(0.12):
            text = text[0].upper() + text[1:]
            if not text.endswith("?"):
                text += self._say("{.|}")
        return text, plan

    def _plain(self) -> tuple[str, Plan]:
        """By looks alone: "the brown dog"."""
        count = self._count(0.2)
        noun, plan = self._subject(count, looks=0.85, vague=0)
        steps: tuple[Step, ...] = ()
        if self._chance(0.2):
            adjective, step = self._adjective()
            noun = f"{adjective} {noun}"
            steps = (step,)
        text = self._the(count) + noun + self._aside(0.35)
        return text, _with(plan, steps, count)

    def _caption(self) -> tuple[str, Plan]:
        """As a caption: "a man walking in a field".

        A place is not a direction. "In a field" does not mean that he enters, nor "across it"
        that he crosses.
        """
        noun, plan = self._subject("", vague=0)
        verb = inflect(self._listed(self.bank["captions"]["verbs"]), "ing")
        place = self._listed(self.bank["captions"]["places"])
        link = self._say("{in|in|in|in|on|through|around|across} {the|the|a}")
        article = self._say("{a|a|the}")
        return f"{article} {noun} {verb} {link} {place}", _with(plan, (Step("moves"),), "")

    def _indirect(self) -> tuple[str, Plan]:
        """By a riddle or a fact, which takes knowledge of the world."""
        if self._chance(0.3):
            return self._listed(self.bank["riddles"]), Plan("any", steps=(Step("known"),))
        kind = self.rng.choice(list(self.bank["general"]))
        fact = inflect(self._listed(self.bank["facts"]), "singular")
        noun = self._listed(self.bank["general"][kind])
        link = self._say("{that|which}")
        text = f"the {noun} {link} {fact}"
        if kind == "any" and self._chance(0.3):
            text = self._say("{what|something that|whatever} ") + fact
        return text, Plan(kind, steps=(Step("known"),))

    def _event(self) -> tuple[str, Plan]:
        """By what it does, or does not do: "the dog that jumps"."""
        count = self._count(0.2)
        noun, plan = self._subject(count)
        phrase, steps = self._verb_phrase(plural=bool(count))
        if self._chance(0.14):
            phrase, steps = self._with_second_event(phrase, steps, plural=bool(count))
        elif self._chance(0.1) and not re.match(r"never|hardly|barely|scarcely", phrase):
            phrase = self._negated(phrase)
            steps = (replace(steps[0], negated=True),)
        text, tense = self._sentence(noun, plan, phrase, count)
        return text, _with(plan, _as_said(steps, tense, text), count)

    def _with_second_event(self, phrase: str, steps: tuple[Step, ...], plural: bool) -> Said:
        second_phrase, second_steps = self._verb_phrase(plural, usual=True)
        is_marked = "*" in second_phrase.split()[0] or second_phrase.startswith("never")
        if not is_marked:
            second_phrase = "*" + second_phrase  # so that its verb is inflected too
        link = self._say(" {and|and|and then|but} ")
        new_steps = tuple(step for step in second_steps if step not in steps)
        return phrase + link + second_phrase, steps + new_steps

    def _negated(self, phrase: str) -> str:
        unmarked = phrase.replace("*", "")
        if unmarked.startswith("be "):
            with_not = "be not " + unmarked.removeprefix("be ")
        else:
            with_not = "do not " + unmarked
        with_never = "never *" + phrase.lstrip("*")
        return self.rng.choice([with_not, with_never])

    def _ordered(self) -> tuple[str, Plan]:
        """By the order of events: "the first dog to jump"."""
        order = self.rng.choice(["first"] * 4 + ["last"] * 4 + ["second"] * 2 + ["third"])
        count = self.rng.choice(["two", "three"]) if self._chance(0.15) else ""
        if order not in ("first", "last"):
            count = ""
        noun, plan = self._subject(count, vague=0.05)
        phrase, steps = self._verb_phrase(plural=False, favoured=TIMED)
        if count or self._chance(0.45):
            tenses: list[Tense] = ["base", "base", "plural" if count else "singular"]
            tense = self.rng.choice(tenses)
            if tense == "base":
                link = "to"
            elif plan.kind == "person":
                link = "who"
            else:
                link = "that"
            subject = " ".join(word for word in (order, count, noun) if word)
            text = f"the {subject} {link} {inflect(phrase, tense)}"
        else:
            order_words = self.rng.choice(self.bank["orders"][order])
            text, tense = self._sentence(noun, plan, f"{phrase} {order_words}", count, aside=0)
        steps = (*_as_said(steps, tense, text), Step(order))
        return text, _with(plan, steps, count)

    def _ranked(self) -> tuple[str, Plan]:
        """By comparison with the others: "the largest dog", "the dog that is nearest the car"."""
        count = "two" if self._chance(0.08) else ""
        noun, plan = self._subject(count, vague=0.05)
        rank = self.rng.choice(list(self.bank["ranks"]))
        if self._chance(0.3):
            return self._rank_before_noun(rank, noun, plan, count)
        phrase = self._say(self.rng.choice(self.bank["ranks"][rank]["after"]))
        step = Step(rank)
        if self._chance(0.2):
            phrase, step = self._by_distance()
        if phrase.startswith("be ") and self._chance(0.4):
            phrase, step = self._at_a_moment(phrase, step)
        text, _ = self._sentence(noun, plan, phrase, count)
        return text, _with(plan, (step,), count)

    def _rank_before_noun(self, rank: str, noun: str, plan: Plan, count: str) -> tuple[str, Plan]:
        adjective = self.rng.choice(self.bank["ranks"][rank]["before"])
        noun = f"{adjective} {noun}"
        if self._chance(0.6):
            text = self._the(count) + noun + self._aside(0.2)
            return text, _with(plan, (Step(rank),), count)
        phrase, steps = self._verb_phrase(plural=bool(count), actions=0)
        text, _ = self._sentence(noun, plan, phrase, count)
        return text, _with(plan, (*steps, Step(rank)), count)

    def _by_distance(self) -> tuple[str, Step]:
        other, other_plan = self._other()
        if self._chance(0.65):
            words = self._say("{closest to|nearest to|nearest}")
            step = Step("nearest to", other=other_plan)
        else:
            words = self._say("{farthest|furthest} from")
            step = Step("farthest from", other=other_plan)
        return f"be {words} {other}", step

    def _at_a_moment(self, phrase: str, step: Step) -> tuple[str, Step]:
        """A phrase that begins with "be", said of the start or the end of the video."""
        moment = self.rng.choice(list(MOMENTS))
        state = phrase.removeprefix("be ")
        templates = [f"{phrase} {MOMENTS[moment]}", f"{MOMENT_VERBS[moment]} {state}"]
        if moment == "start":
            templates.append("be {already|initially} " + state)
        return self._say(self.rng.choice(templates)), replace(step, moment=moment)

    def _verb_phrase(
        self,
        plural: bool,
        usual: bool = False,
        favoured: tuple[str, ...] = COMMON,
        actions: float = 0.17,
    ) -> Said:
        """Something that an object does, with its verb not yet inflected.

        Args:
            plural: Whether several objects do it, which makes a mutual event more likely.
            usual: Use the `sft` wording, whatever this writer's is.
            favoured: Events to choose more often.
            actions: The chance of an action that only an image model can judge.
        """
        wording = "sft" if usual else self.wording
        if wording == "sft" and self._chance(actions):
            action = self._listed(self.bank["actions"])
            return action, (Step("does", phrase=action),)
        if wording == "sft" and self._chance(0.22 if plural else 0.05):
            name = self.rng.choice(list(self.bank["mutual"]))
            phrase = self._say(self.rng.choice(self.bank["mutual"][name]))
            return self._perhaps_at_a_moment(phrase, Step(name))

        templates = self._templates(wording)
        names = list(templates)
        weights = [2 + len(templates[name]) + 5 * favoured.count(name) for name in names]
        (name,) = self.rng.choices(names, weights)
        sides = EDGES[:2]
        side = self.rng.choice(sides)
        edge = self.rng.choice(EDGES + sides * 3)
        phrase = self._say(self.rng.choice(templates[name]))
        for mark, word in {"SIDE": side, "OPPOSITE": OPPOSITE[side], "EDGE": edge}.items():
            phrase = phrase.replace(mark, word)
            name = name.replace(mark, word)
        if name not in RELATIONS:
            return phrase, (Step(name),)
        other, other_plan = self._other()
        return self._perhaps_at_a_moment(phrase.replace("X", other), Step(name, other=other_plan))

    def _templates(self, wording: Wording) -> dict[str, list[str]]:
        """This wording's phrases for each event and relation that has any."""
        templates: dict[str, list[str]] = {}
        for name, phrases in (self.bank["events"] | self.bank["relations"]).items():
            for position, phrase in enumerate(phrases):
                if HELD_OUT.get(position % 9, "sft") == wording:
                    templates.setdefault(name, []).append(phrase)
        return templates

    def _perhaps_at_a_moment(self, phrase: str, step: Step) -> Said:
        is_position = step.name in ("with", "left of", "right of") and phrase.startswith("be ")
        if is_position and self._chance(0.5):
            phrase, step = self._at_a_moment(phrase, step)
        return phrase, (step,)

    def _other(self) -> tuple[str, Plan | None]:
        """The other object of a relation, and its plan. Words such as "the others" have none."""
        if self._chance(0.3):
            return self._say(THE_OTHERS), None
        noun, plan = self._subject(self._count(0.12), looks=0.25, vague=0)
        if self._chance(0.08):
            adjective, step = self._adjective()
            noun = f"{adjective} {noun}"
            plan = replace(plan, steps=(step,))
        return self._say("{the|the|the|the|the|a|his|her|the other|another} ") + noun, plan

    def _adjective(self) -> tuple[str, Step]:
        """An adjective that stands for a step, and that step."""
        name = self.rng.choice(list(self.bank["adjectives"]))
        return self.rng.choice(self.bank["adjectives"][name]), Step(name)

    def _subject(self, count: str, looks: float = 0.25, vague: float = 0.1) -> tuple[str, Plan]:
        """A noun phrase without its article, and the plan that finds it.

        `vague` is the chance of a general noun such as "one". `looks` is the chance that any other
        noun is described.
        """
        if self._chance(vague):
            kind = self.rng.choice(["any", "any", *self.bank["general"]])
            noun = "one" if kind == "any" else self._listed(self.bank["general"][kind])
            if count:
                noun += "s"
            return noun, Plan(kind)
        (kind,) = self.rng.choices(list(self.bank["nouns"]), [4, 4, 2, 1.5])
        singular, _, irregular_plural = self._listed(self.bank["nouns"][kind]).partition("/")
        if not count:
            noun = singular
        elif irregular_plural:
            noun = irregular_plural
        else:
            noun = singular + "s"
        if self._chance(looks):
            noun = self._described(noun, kind)
        return noun, Plan(kind, noun)

    def _described(self, noun: str, kind: str) -> str:
        colour = self._listed(self.bank["colours"])
        marking_colour = self._listed(self.bank["colours"])
        quality = self._listed(self.bank["qualities"][kind])
        if kind == "person":
            worn = f"{colour} {self._listed(self.bank['clothes'])}"
            templates = [
                f"{noun} {{in|in|wearing|with}} {{a|the}} {worn}",
                f"{quality} {noun}",
                f"{noun} {{in|dressed in}} {colour}",
                f"{quality} {noun} in a {worn}",
                f"{noun} in a {worn} and {{a cap|jeans|shorts|glasses|black trousers}}",
            ]
        else:
            marking = self._listed(self.bank["markings"])
            article = "a " if marking.startswith("a ") else ""
            marking = f"{article}{marking_colour} {marking.removeprefix(article)}"
            templates = [
                f"{colour} {noun}",
                f"{quality} {noun}",
                f"{quality} {colour} {noun}",
                f"{{{colour} |}}{noun} with {marking}",
            ]
        return self._say(self.rng.choice(templates))

    def _sentence(
        self, noun: str, plan: Plan, phrase: str, count: str, aside: float = 0.18
    ) -> tuple[str, Tense]:
        """A whole query from a noun phrase and a verb phrase, and the tense of its verb."""
        template, tense = self.rng.choice(self._sentence_templates(noun, plan, phrase, count))
        predicate = inflect(phrase, tense) + self._aside(aside)
        predicate = re.sub(r"^being (?=\w+ \w)", self._say("{|being }"), predicate)
        if self._chance(0.4):
            predicate = predicate.replace("es not ", "esn't ")
        return self._say(template).replace("@", predicate), tense

    def _sentence_templates(
        self, noun: str, plan: Plan, phrase: str, count: str
    ) -> list[tuple[str, Tense]]:
        """The forms that suit this phrase, repeated by their odds. @ stands for the verb phrase."""
        present: Tense = "plural" if count else "singular"
        link = self._say("{who|who|that}" if plan.kind == "person" else "{that|that|that|which}")
        forms: list[tuple[str, Tense]] = [(f"{self._the(count)}{noun} {link} @", present)] * 7
        forms += [(f"{self._the(count)}{noun} {link} @", "past")]
        if not phrase.startswith("do not"):
            forms += [(f"{self._the(count)}{noun} @", "ing")] * 3
        if not phrase.startswith(("be ", "do not")):
            forms += [(f"{self._the(count)}{noun} {link} {inflect('be', present)} @", "ing")]
        if count in ("", "all"):
            forms += [(f"which {noun} @?", present)]
        is_bare_noun = plan.phrase == noun and re.fullmatch(r"\w+", noun)
        if not count and is_bare_noun:
            forms += [(f"{{of|among}} {{the two|the|all the}} {noun}s, the one {link} @", present)]
        if not count and noun == "one" and plan.kind == "any":
            forms += [("{whoever|whoever|whatever|who|what} @", present)] * 8
        return forms

    def _count(self, chance: float) -> str:
        counts = ["all"] * 6 + ["two"] * 4 + ["three", "four"]
        return self.rng.choice(counts) if self._chance(chance) else ""

    def _the(self, count: str) -> str:
        """An article for so many objects with a space after it, or sometimes nothing."""
        article = self._say(ARTICLES.get(count, "{the |}" + count))
        return article + " " if article else ""

    def _aside(self, chance: float) -> str:
        """Sometimes a few words that change nothing in the plan."""
        return " " + self._listed(self.bank["asides"]) if self._chance(chance) else ""

    def _listed(self, words: str) -> str:
        """One item of a list that is written with commas."""
        return self.rng.choice(words.split(", "))

    def _say(self, template: str) -> str:
        return expand(template, self.rng)

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def _with(plan: Plan, steps: tuple[Step, ...], count: str) -> Plan:
    """The plan with these steps, and a last one that keeps so many targets."""
    if count in COUNTS:
        steps = (*steps, Step(count))
    return replace(plan, steps=steps)


def _as_said(steps: tuple[Step, ...], tense: Tense, text: str) -> tuple[Step, ...]:
    """The steps with each action in the query's own words, which a model has only to copy."""
    reworded = []
    for step in steps:
        inflected = inflect(step.phrase, tense)
        reworded.append(replace(step, phrase=inflected) if inflected in text else step)
    return tuple(reworded)
