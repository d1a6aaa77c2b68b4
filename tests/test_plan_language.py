"""Plans as models write them, and as people type them."""

import re

import pytest

from rcot.policy.replies import MalformedReply
from rcot.policy.tracks.plan import Plan, Step


def test_a_list_holds_its_further_plans():
    plan = Plan.parse("thing: cap; of (person: man) & animal: black & white dog; not looks wet")

    dog = Plan("animal", "black & white dog", (Step("looks", negated=True, phrase="wet"),))
    assert plan == Plan("thing", "cap", (Step("of", other=Plan("person", "man")),), (dog,))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" Animal :dog ;JUMPS  Left;", "animal: dog; jumps left"),
        ("any;all;Not is(person:Ann)", "any; all; not is (person: Ann)"),
        ("person&vehicle:BMX", "person & vehicle: BMX"),
        ("person; behind( Other )at End", "person; behind (other) at end"),
        ("thing; of (person; on (animal; moves))", "thing; of (person; on (animal; moves))"),
    ],
)
def test_a_typed_plan_may_have_any_spacing_and_case(typed, meant):
    assert str(Plan.parse(typed)) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("dog; jumps", "starts with one of person"),
        ("animal; jump", "perhaps 'jumps'"),
        ("animal; wags its tail", "perhaps 'does wags its tail'"),
        ("animal; behind", "needs a plan in brackets"),
        ("animal; behind (person", "brackets"),
        ("animal; jumps (person)", "takes nothing in brackets"),
        ("animal; jumps at end", "cannot be followed by 'at end'"),
        ("animal; not largest", "not is (any; largest)"),
        ("animal; is (other)", "not 'other'"),
        ("animal; looks", "needs some words"),
        ("animal: dog: black", "none of ;:()<>"),
    ],
)
def test_a_wrong_plan_is_told_why(typed, cause):
    with pytest.raises(MalformedReply, match=re.escape(cause)):
        Plan.parse(typed)
