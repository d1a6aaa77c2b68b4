"""Numbers as models write them: each is read rightly or not at all."""

import math
import random

import pytest
from math_verify import parse
from num2words import num2words

from rcot.policy.numbers import read_number
from rcot.policy.replies import MalformedReply

CLEAR = {
    4200: [
        r"\boxed{4{,}200}", "$4{,}200$", r"4\,200", r"4,\!200", "4\u202f200", "4 200", "$4,200.00",
        "4.2e3", "4.2E+3", r"\(4.2 \times 10^{3}\)", "4.2 x 10^3", "4.2×10³", "4.2 thousand",
        r"\boxed{4\,200\ \text{m/s}^2}", "four thousand, two hundred", "forty-two hundred",
        r"\boxed{\mathbf{4200}}", "**4200**", "４２００", r"4200\,\mathrm{kg \cdot m^{-2}}",
    ],
    3: [
        "There are three.", "3 (three)", "I count 3 dogs, so 3.", "The red one has 3 legs.",
        r"x \approx 3", "~3 m", r"3^\circ", r"3\%", "3m²", "On the second floor there are 3.",
        "3 H2O bottles", "It jumps over 3 hurdles.", "a 3-second clip", "3 millimetres", "003",
        r"\sqrt{9}", "3 dogs, not counting the cat", "three seconds", "3rd", "3 months", "*3*",
        "٣", "٣^1", "3 pillars", "3 goals in the first half",
    ],
    1: ["One.", "Only one dog", "There's one", "one second", "The answer is one", "There is one."],
    -3: ["−3", "minus three", "negative 3", "-$3", r"\boxed{-3}", r"-\frac{6}{2}", "–3"],
    2.5: [
        "2½", "2 1/2", r"2\frac{1}{2}", r"\boxed{\dfrac{5}{2}}", r"\frac52", "two and a half",
        "two point five", "5 / 2 cups",
    ],
    -2.5: [r"-2\frac{1}{2}", r"\frac{-5}{2}"],
    0: ["zero", "-0", "0.0"],
    12: ["a dozen"],
    24: ["two dozen eggs"],
    105: ["a hundred and five", "One Hundred Five"],
    1000: ["10³", "10^3", "one thousand"],
    0.001: ["1e-3", "10⁻³", r"1 \cdot 10^{-3}", ".001"],
    1_100_000: ["1.1 million", "one point one million", r"1.1\text{ million}"],
    10**12: ["one trillion"],
    2 * math.pi: [r"2\pi", "2π rad"],
    math.sqrt(3) / 2: [r"\frac{\sqrt{3}}{2}", "√3/2"],
}  # fmt: skip
UNCLEAR = [
    "No one", "the big red one", "this one", "one of them", "one another", "none", "hundreds",
    "two or 3", "3-4", "3 to 4", "between two and three", "2 dogs and 2 cats", "3 x 3", "3-3",
    "twenty twenty", "nineteen eighty four", "3,5", "0,125", "1.200,5", "1,23,456", "1.2.3", "1:30",
    "12/25/2020", "5'11", "not 3", "It isn't 3", "more than 3", "at least three", "over 100", "3+",
    "3 or more", ">3", r"\leq 3", "±3", "5k", "3M", "2bn", "3万", "3 Millionen", "2 lakh",
    "half a million", "two thirds", "three quarters", "one fifth", "twenty-first", "twenty-second",
    "point five", "several hundred", "3 squared", "sqrt(2)", "2 pi", "e^2", "2^x", "2^0.5", "- 3",
    r"0.\overline{3}", "0.333...", r"\log 100", r"\frac{x}{2}", "x/2", "1/0", r"\frac{1}{0}",
    "9^{9^{9}}", "9^999", "9" * 5000, r"\boxed{2} or \boxed{3}",
    r"\boxed{\frac{1}{2}} or \boxed{3}", "3 100 dollar bills", "2**3", "1e1000", "USD1,200",
]  # fmt: skip


@pytest.mark.parametrize(("text", "value"), [(t, v) for v, texts in CLEAR.items() for t in texts])
def test_a_clear_number_is_read(text, value):
    assert read_number(text) == pytest.approx(value, rel=1e-15)


@pytest.mark.parametrize("text", UNCLEAR, ids=lambda text: text[:40])
def test_an_unclear_number_is_not_guessed(text):
    with pytest.raises(MalformedReply):
        read_number(text)


def test_numbers_that_num2words_wrote():
    rng = random.Random(0)
    large = [rng.randrange(10 ** rng.randint(3, 12)) for _ in range(500)]
    for number in [*range(-20, 130), *large, 0.5, 3.14, 20.05]:
        assert read_number(f"There are {num2words(number)} dogs.") == number


def test_latex_is_read_as_math_verify_reads_it():
    rng = random.Random(0)
    forms = [
        "A{,}B00", "A.B", "-A", r"\frac{A}{B}", r"-\dfrac{A}{B}", r"A\frac{1}{B}", "A/B", "A^{B}",
        r"A.B \times 10^{-B}", r"A\sqrt{B}", r"\frac{A\pi}{B}", r"A\text{ cm}", r"A^\circ",
    ]  # fmt: skip
    for form in forms * 4:
        latex = form.replace("A", str(rng.randint(1, 99))).replace("B", str(rng.randint(2, 9)))
        reply = rf"So it is $\boxed{{{latex}}}$."
        assert read_number(reply) == pytest.approx(float(parse(reply)[0]), rel=1e-12), latex
