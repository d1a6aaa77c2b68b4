"""What the actors of a script do, in a world with no camera yet.

A place is (across, away, up). Lengths are in bodies: a look-alike seen side-on has a box of area 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from rcot.policy.tracks.scene import Array

# An entry that is listed twice is twice as likely.
GAITS = 4 * ["still"] + 5 * ["walk"] + 2 * ["wander", "return"] + ["stop", "start", "pause"]
COMPANY = "follow follow beside beside join leave ride ride pass pass flow flow oppose".split()
GESTURES = "jump jump fall lower rise turn".split()
# The width of a person, an animal, a vehicle and a ball for their height: side-on, and head-on.
SHAPES = ((0.36, 0.4), (0.4, 0.45), (1.3, 0.5), (1.5, 0.6), (2.5, 1.1), (1.0, 0.9))


@dataclass(frozen=True)
class Stage:
    """What the actors of one script have in common."""

    frames: int
    spread: Array  # how far from the middle of the view an actor may be put, along each axis
    pace: float  # a typical distance that an actor covers in the whole script
    is_free: bool  # they swim or fly
    is_followed: bool  # the camera follows the first actor


@dataclass(eq=False)
class Actor:
    """Each array has a row for each frame."""

    height: float
    widths: Array  # side-on, and head-on
    place: Array  # of its feet, without its jumps
    angle: Array  # where it faces, in radians: 0 is to the right
    airborne: Array  # from 0 to 1 and back during a jump
    lift: Array  # of its feet above `place`
    squash: Array  # its height as a share of the usual one
    tilt: Array  # clockwise, in radians
    fallen: Array  # from 0 to 1
    crouched: Array  # from 0 to 1
    carrier: int | None = None  # the actor that it rides


def between(rng: Generator, low: float, high: float) -> float:
    """A random number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def wobble(rng: Generator, shape: tuple[int, ...], frames: float) -> Array:
    """Noise of about unit size that takes so many `frames` to change, along the first axis."""
    smoothed = gaussian_filter1d(rng.normal(size=shape), frames, axis=0)
    return smoothed * np.sqrt(max(3.5 * frames, 1))


def pick(rng: Generator, choices: Sequence[str]) -> str:
    return choices[int(rng.integers(len(choices)))]


def draw_actors(rng: Generator, stage: Stage, builds: Sequence[Array]) -> list[Actor]:
    """An actor for each of the `builds`, which are a height, a side-on and a head-on width."""
    sociable = rng.uniform(0.1, 0.8)
    # Actors often do alike, so that one can do it first.
    common_gait = pick(rng, GAITS)
    common_gesture = pick(rng, GESTURES)
    gesturing = rng.choice([0.08, 0.2, 0.6])

    actors: list[Actor] = []
    for height, *widths in builds:
        gait = common_gait if rng.random() < 0.35 else pick(rng, GAITS)
        if stage.is_followed and not actors:
            gait = pick(rng, ["walk", "walk", gait])
        place = _route(rng, stage, gait)

        # It is somewhere in view at one moment, and may be anywhere at others.
        moment = rng.integers(stage.frames)
        place += stage.spread * rng.uniform(-1, 1, 3) - place[moment]
        if stage.is_followed and actors:
            place += actors[0].place[moment]

        carrier = None
        if actors and rng.random() < sociable:
            company = pick(rng, COMPANY)
            partner = int(rng.integers(len(actors)))
            place = _in_company(rng, company, place, actors[partner], max(widths))
            if company == "ride":
                carrier = partner

        zeros = np.zeros(stage.frames)
        actor = Actor(
            height=height,
            widths=np.array(widths),
            place=place,
            angle=_facing(rng, place),
            airborne=zeros,
            lift=zeros,
            squash=zeros + 1,
            tilt=zeros,
            fallen=zeros,
            crouched=zeros,
            carrier=carrier,
        )
        if rng.random() < gesturing:
            _gesture(rng, actor, common_gesture if rng.random() < 0.6 else pick(rng, GESTURES))
        actors.append(actor)
    return actors


def _ramp(frames: int, middle: float, duration: float) -> Array:
    """Goes smoothly from 0 to 1 in `duration` frames."""
    share = np.clip((np.arange(frames) - middle) / duration + 0.5, 0, 1)
    return share**2 * (3 - 2 * share)


def _route(rng: Generator, stage: Stage, gait: str) -> Array:
    frames = stage.frames
    if gait == "still":
        return wobble(rng, (frames, 3), frames / 4) * [1, 1, 0] * between(rng, 0.001, 0.04)

    middle = rng.uniform(0.25, 0.75) * frames
    change = _ramp(frames, middle, rng.uniform(0.1, 0.4) * frames)
    speed = np.exp(wobble(rng, (frames,), frames / 6) * rng.uniform(0, 0.4))
    heading = np.full(frames, rng.uniform(0, 2 * np.pi))
    if rng.random() < 0.45:  # people mostly film from the side
        heading[:] = np.pi * rng.integers(2) + rng.normal(0, 0.2)
    heading += wobble(rng, (frames,), frames / 4) * (0.8 if gait == "wander" else 0.08)

    if gait == "stop":
        speed *= 1 - change
    elif gait == "start":
        speed *= change
    elif gait == "pause":
        speed *= 1 - _ramp(frames, middle - frames / 6, 2) + _ramp(frames, middle + frames / 6, 2)
    elif gait == "return":
        heading += change * rng.choice([-1, 1]) * rng.uniform(2.6, 3.3)
        speed *= 0.2 + np.abs(1 - 2 * change)

    climb = np.zeros(frames)
    if stage.is_free:
        climb = rng.normal(0, 0.7) + 0.3 * wobble(rng, (frames,), frames / 4)
    elif rng.random() < 0.08:  # on stairs or a slope
        climb += rng.normal(0, 1)
    way = np.column_stack([np.cos(heading), np.sin(heading), climb])
    way *= (speed / speed.sum() / np.hypot(1, climb))[:, None]
    return np.cumsum(way, axis=0) * stage.pace * np.exp(rng.normal(0, 0.55))


def _in_company(rng: Generator, company: str, place: Array, partner: Actor, width: float) -> Array:
    """The route `place`, changed so that it has to do with the partner's."""
    frames = len(place)
    theirs = partner.place
    reach = (width + partner.widths.max()) / 2
    side = rng.uniform(0, 2 * np.pi)
    beside = np.array([np.cos(side), np.sin(side), 0]) * reach * rng.uniform(0.5, 1.6)
    sway = wobble(rng, (frames, 3), frames / 5) * [1, 1, 0] * between(rng, 0.005, 0.12)
    moment = int(rng.uniform(0.15, 0.85) * frames)

    if company == "follow":  # or lead
        way = theirs[-1] - theirs[0]
        way /= np.linalg.norm(way) + 1e-9
        return theirs + rng.choice([-1, 1]) * way * reach * between(rng, 0.7, 4) + beside / 5 + sway
    if company == "beside":
        return theirs + beside + sway
    if company == "ride":
        seat = np.array([rng.normal(0, 0.15), -0.05, rng.uniform(0.15, 0.6) * partner.height])
        return theirs + seat + sway / 3
    if company == "pass":
        return place - place[moment] + theirs[moment] + beside
    if company == "flow":
        return place[moment] + (theirs - theirs[moment]) * between(rng, 0.5, 2) + sway
    if company == "oppose":
        return place[moment] - (theirs - theirs[moment]) * between(rng, 0.5, 2) + sway

    apart = np.clip(1 - np.arange(frames) / (rng.uniform(0.45, 1) * frames), 0, 1)
    if company == "leave":
        apart = apart[::-1]
    farthest = apart.argmax()
    return theirs + beside + sway + apart[:, None] * (place - theirs - beside)[farthest]


def _facing(rng: Generator, place: Array) -> Array:
    """An actor faces the way that it goes, unless it only shuffles."""
    frames = len(place)
    velocity = np.gradient(place[:, :2], axis=0)
    speed = np.linalg.norm(velocity, axis=1)
    fidget = wobble(rng, (frames,), frames / 4) * between(rng, 0.01, 0.25)
    if speed.sum() < 0.8:
        return fidget + np.pi * rng.integers(2) + rng.normal(0, 0.8)
    moving = np.flatnonzero(speed > 0.3 * speed.mean())
    headings = np.unwrap(np.arctan2(velocity[moving, 1], velocity[moving, 0]))
    return gaussian_filter1d(np.interp(range(frames), moving, headings), 1) + fidget


def _gesture(rng: Generator, actor: Actor, gesture: str) -> None:
    """Change the actor in place."""
    frames = len(actor.place)
    middle = rng.uniform(0.15, 0.85) * frames
    duration = min(between(rng, 3, 14), 0.6 * frames)
    change = _ramp(frames, middle, duration)
    if gesture in ("fall", "lower") and rng.random() < 0.25:  # it gets up again
        change -= _ramp(frames, middle + rng.uniform(1.2, 3) * duration, duration)
    is_tall = actor.height > 1.3 * actor.widths.max()

    if gesture == "jump":
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            arc = 1 - ((np.arange(frames) - middle) / duration * 2) ** 2
            actor.airborne = np.maximum(actor.airborne, arc)
            middle += duration * rng.uniform(1.1, 2)
        actor.lift = actor.airborne * actor.height * between(rng, 0.12, 1)
        if rng.random() < (0.15 if is_tall else 0.7):  # it springs from its hind legs
            actor.squash = 1 + actor.airborne * rng.uniform(0.25, 0.9)
            actor.lift *= rng.choice([0, 0.2, 0.5])
        if rng.random() < 0.5:  # it leaps forwards
            angle = actor.angle[actor.airborne.argmax()]
            leap = np.array([np.cos(angle), np.sin(angle), 0]) * between(rng, 0.4, 3)
            actor.place = actor.place + np.outer(actor.airborne.cumsum() / duration, leap)
    elif gesture == "fall":
        actor.fallen = change
        if rng.random() < 0.2:  # from a height
            actor.lift = (1 - change) * actor.height * rng.uniform(0.7, 2.5)
        elif is_tall:
            actor.tilt = change * rng.choice([-1, 1]) * rng.uniform(1.1, 1.6)
            actor.squash = 1 - change * rng.uniform(0, 0.4)
        else:
            actor.tilt = change * rng.normal(0, 0.15)
            actor.squash = 1 - change * rng.uniform(0.35, 0.6)
        if rng.random() < 0.6:  # it goes no further
            steps = np.diff(actor.place, axis=0, prepend=actor.place[:1])
            actor.place = actor.place[0] + np.cumsum(steps * (1 - change[:, None]), axis=0)
    elif gesture == "turn":
        actor.angle = actor.angle + change * rng.choice([-1, 1]) * rng.uniform(1.3, 4)
    else:
        actor.crouched = change if gesture == "lower" else 1 - change
        actor.squash = 1 - actor.crouched * rng.uniform(0.22, 0.55)
        if is_tall:  # it bends
            actor.tilt = actor.crouched * rng.normal(0, 0.25)
