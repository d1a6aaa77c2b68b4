"""The one number and the one colour that each object has, wherever a trace is shown."""

import itertools

from rcot.trace import Trace
from rcot.video.masks import PALETTE

COLOURS = [f"#{bytes(colour).hex()}" for colour in PALETTE]  # by mask value
DISTINCT = 7  # after so many, the palette repeats
SPARES = ["#ffffff", "#b39ddb", "#c8a27c", "#b2e061"]  # for trails, beyond those of masks


class Numbering:
    """An object goes by its trail's number, if it has a trail. A target has its mask's colour."""

    def __init__(self, trace: Trace) -> None:
        self.chosen = dict(enumerate(trace.belief.chosen, 1)) if trace.belief else {}
        masked = dict(self.chosen)  # the trail that each mask value follows now
        for correction in trace.corrections:
            if correction.replaces:
                masked.pop(correction.target, None)
        if trace.taken_runner_up:
            masked[trace.taken_runner_up.instead_of] = trace.taken_runner_up.trail
        self.colours = {trail: COLOURS[target] for target, trail in masked.items()}

        mask_values = {*trace.targets, *(each.target for each in trace.corrections)}
        taken = {COLOURS[value] for value in mask_values}
        free = [colour for colour in COLOURS[1 : DISTINCT + 1] if colour not in taken]
        spares = itertools.cycle(free + SPARES)
        # The runner-up comes early, so that it is among the last to share a colour.
        runner_up = trace.belief.runner_up if trace.belief else None
        runners_up = [runner_up.trail] if runner_up else []
        for trail in (*self.chosen.values(), *runners_up, *trace.trails):
            if trail not in self.colours:
                self.colours[trail] = next(spares)

    def of_trail(self, trail: int) -> tuple[int, str]:
        return trail, self.colours[trail]

    def of_target(self, target: int) -> tuple[int, str]:
        """For one of the policy's targets, by its mask value."""
        if target in self.chosen:
            return self.of_trail(self.chosen[target])
        return target, COLOURS[(target - 1) % DISTINCT + 1]
