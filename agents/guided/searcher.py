"""One search in an array, as it unfolds in time: the array may change or go before a step is done."""

import math
from collections.abc import Iterator

import numpy as np

from gazeforage.agents.base import Judgement, Move, PossibleTarget, Report, SceneView, Wait
from gazeforage.agents.guided import priority, searching
from gazeforage.agents.guided.glance import Appraisal, Briefing, Glance, appraise, remember
from gazeforage.agents.guided.history import History
from gazeforage.agents.guided.parameters import SearcherTraits, SearchHabits, lognormal
from gazeforage.agents.guided.priority import Floats, Places
from gazeforage.agents.guided.searching import Progress, Prospect, Step
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, search_of
from gazeforage.stimuli.items.arrays import Scatter, Shown

Steps = Iterator[Move | Wait | Judgement]

# All of these are assumed: no fitted study had a display that changed or went.
_LAG_S = 0.07
"""From the display to the first step. It is part of the remainder of a response time."""
_AFTERIMAGE_S = 0.2
_UNDER_MASK_S = 0.03
_MOST_STRAIN = 1.6
_STRAINING_S = 0.1
"""With no time for a saccade, an item is resolved this many times further out, and takes this much longer."""
_GUESSING_S = 0.15
_RESTLESS_S = 0.5
"""With no key to press, the eyes stay no longer than this."""
_MARKED = 0.92
_MARKING_S = 0.3
"""Up to this share of the items seen before the target could come are ignored, with this time constant."""
_EAGER_TO_LOOK = 0.33
"""Where gaze is the answer, `eagerness` is divided by this."""
_ONSET_PULL = 3.0
_LONGEST_PREVIEW_S = 3.0
_MOST_SACCADES_TO_BRING_IT = 8
_SHORTEST_S = 0.002


class Searcher:
    """`steps` yields what the participant does next, and reads the view again each time it is resumed."""

    def __init__(
        self,
        habits: SearchHabits,
        traits: SearcherTraits,
        history: History,
        briefing: Briefing,
        view: SceneView,
    ) -> None:
        self._habits = habits
        self._traits = traits
        self._history = history
        self._briefing = briefing
        self._view = view
        self._search = search_of(view.settings)
        self._middle_px = complex(*view.size_px) / 2
        self._noise = view.rng.standard_normal(2, np.float32)
        self._array: Scatter | None = None
        self._cells: list[int] = []
        """Those that hold an item. An item is an index into this."""
        self._appraisal: Appraisal | None = None
        self._prospect: Prospect
        self._progress: Progress
        self._marked: dict[int, Shown] = {}
        """The items that are ignored for as long as they keep these looks."""
        self._onsets: Floats | float = 0.0
        self._have_items_come = False
        self._hidden_s = math.inf
        self._rested_s = 0.0
        self._in_hand: tuple[Step, float, float] | None = None
        """The step under way, when it began, and when the eyes landed or would have."""
        self._found: int | None = None
        self._found_from_deg = 0.0
        self._says_present: bool | None = None
        self._look()
        self.steps = self._play()

    def as_it_begins(self) -> tuple[Glance, float]:
        """Return what is taken in of a still array, and how expected its right answer is."""
        assert self._appraisal is not None
        return self._appraisal.glance, self._expectation_of(
            ABSENT if self._prospect.target[0] < 0 else PRESENT
        )

    def _play(self) -> Steps:
        yield from self._pause(_LAG_S)
        while self._found is None:
            view = self._view
            if view.gone_s is not None and (self._appraisal is None or view.time_s >= self._seen_until_s):
                yield from self._answer(_GUESSING_S)
            elif view.time_s >= self._seen_until_s or self._is_too_early():
                yield self._waiting()
                self._look()
                yield from self._pause(_LAG_S)
            else:
                step = self._next_step()
                yield from self._carry_out(step)
                gives_up = self._complete_step() and bool(step.gives_up[0])
                if gives_up and self._found is None and self._may_give_up():
                    yield from self._answer(self._habits.give_up_s)
        while self._search.answer_keys:
            yield from self._answer(float(self._prospect.accepting_s[0]))
        yield from self._stay_with_the_target()

    # What is on the display.

    def _look(self) -> None:
        """Take in any change of the display."""
        view = self._view
        array = view.array
        if array is None or not any(array.cells):
            self._hidden_s = min(self._hidden_s, view.changed_s if view.gone_s is None else view.gone_s)
            return
        self._hidden_s = math.inf
        before = self._array
        self._array = array
        is_another = before is None or array.layout != before.layout or array.cells != before.cells
        if is_another and self._found is None:
            self._take_in(array, before)
        elif before is not None and array.corners_px is not before.corners_px:
            self._prospect = self._prospect._replace(places=self._places(array)[None])

    def _take_in(self, array: Scatter, before: Scatter | None) -> None:
        view = self._view
        possible_before = (
            dict(zip(self._cells, self._progress.possible[0].tolist(), strict=True)) if before else {}
        )
        if before is not None and array.layout == before.layout and self._awaits_target:
            self._mark_old_items(array, before)
        self._cells = [
            cell
            for cell, look in enumerate(array.cells)
            if look is not None and self._marked.get(cell) != look
        ] or [cell for cell, look in enumerate(array.cells) if look is not None]
        self._appraisal = appraise(
            self._briefing,
            self._history,
            self._search,
            [array.cells[cell] for cell in self._cells],  # type: ignore[misc]
            self._places(array),
            px_per_deg=view.px_per_deg,
            value_power=self._traits.value_power,
            n_earlier_trials=view.n_earlier_trials,
            noise_contrast=array.noise.contrast if array.noise else 0.0,
        )
        prospect = searching.prospect_of(self._habits, self._traits, self._appraisal.glance, self._noise[:1])
        if array.velocities_px_s:
            blurring = priority.blurring(math.hypot(*array.velocities_px_s[0]) / view.px_per_deg)
            prospect = prospect._replace(
                deciding_s=blurring * prospect.deciding_s, field_deg=prospect.field_deg / blurring
            )
        self._prospect = prospect
        self._progress = searching.start(prospect, self._gaze())
        self._in_hand = None
        self._onsets = 0.0
        if before is not None and array.layout == before.layout:
            self._carry_over(array, before, possible_before)

    def _mark_old_items(self, array: Scatter, before: Scatter) -> None:
        """If the target comes with new items, it is sought as if most of the old ones were not there."""
        pairs = list(zip(array.cells, before.cells, strict=True))
        old = {cell: now for cell, (now, then) in enumerate(pairs) if now is not None and now == then}
        new = {now for now, then in pairs if now is not None and then is None}
        if sum(then is None and now is not None for now, then in pairs) > 1:
            share = _MARKED * (1 - math.exp(-self._view.changed_s / _MARKING_S))
            self._marked = {cell: look for cell, look in old.items() if self._view.rng.random() < share}
            if 2 * len(self._marked) > len(old):
                self._briefing = self._briefing.without(frozenset(old.values()) - new)

    def _carry_over(self, array: Scatter, before: Scatter, possible_before: dict[int, float]) -> None:
        """New items draw attention. One that has not changed is as possible as it was."""
        is_new = [before.cells[cell] is None for cell in self._cells]
        self._onsets = _ONSET_PULL * np.array(is_new)
        self._have_items_come |= any(is_new)
        for item, cell in enumerate(self._cells):
            if before.cells[cell] == array.cells[cell]:
                self._progress.possible[0, item] = possible_before.get(cell, 1.0)

    def _places(self, array: Scatter) -> Places:
        x_px, y_px = array.corner_matrix[self._cells].T + array.item_px / 2
        return np.asarray((x_px + 1j * y_px - self._middle_px) / self._view.px_per_deg, np.complex64)

    def _gaze(self) -> Places:
        from_middle_px = complex(*self._view.fixations[-1]) - self._middle_px
        return np.array([from_middle_px / self._view.px_per_deg], np.complex64)

    def _place_px(self, item: int) -> complex:
        return self._middle_px + complex(self._prospect.places[0, item]) * self._view.px_per_deg

    @property
    def _seen_until_s(self) -> float:
        is_masked = self._view.masked or (self._view.gone_s is not None and self._search.mask_s)
        return self._hidden_s + _LAG_S + (_UNDER_MASK_S if is_masked else _AFTERIMAGE_S)

    @property
    def _comes_later(self) -> bool:
        return all(target.comes_later for target in self._briefing.targets)

    @property
    def _awaits_target(self) -> bool:
        return self._comes_later and not self._have_items_come

    def _is_too_early(self) -> bool:
        """Return whether there is nothing to search yet: a participant knows that a change is to come."""
        if self._appraisal is None:
            return True
        times_s = [change.when.time_s or 0 for change in self._search.changes if not change.when.every_s]
        to_come_s = [t_s for t_s in times_s if t_s > self._view.time_s]
        if not to_come_s or self._prospect.target[0] >= 0:
            return False
        return self._awaits_target or min(to_come_s) <= _LONGEST_PREVIEW_S

    def _waiting(self) -> Move | Wait:
        """An empty display that waits for a saccade gets one."""
        if self._appraisal is None and any(change.when.saccade for change in self._search.changes):
            place_px = self._middle_px * complex(self._view.rng.uniform(0.5, 1.5))
            return Move(place_px.real, place_px.imag, wait_s=searching.LATENCY_S)
        return Wait(1.0)

    def _may_give_up(self) -> bool:
        may_be_brought = self._awaits_target and len(self._view.fixations) <= _MOST_SACCADES_TO_BRING_IT
        may_be_brought &= any(not change.when.time_s for change in self._search.changes)
        can_say_so = ABSENT in self._view.answers or not self._prospect.may_be_absent[0]
        has_a_key = bool(self._search.answer_keys) and (can_say_so or self._search.time_limit_s is None)
        return has_a_key and not may_be_brought

    # One step.

    def _prospect_now(self) -> Prospect:
        """Return the prospect with the pull of new items, and without what a gaze window hides."""
        prospect = self._prospect
        if self._progress.n_steps == 0:
            prospect = prospect._replace(history=prospect.history + self._onsets)
        window = self._search.window
        if window is None:
            return prospect
        radius_deg = window.radius_px / self._view.px_per_deg
        is_within = abs(prospect.places - self._progress.gaze[:, None]) < radius_deg
        is_clear = is_within if window.hides == "outside" else ~is_within
        share_seen = np.where(is_clear, 1, 0.5 if window.blurs else 1e-3)
        return prospect._replace(
            guidance=prospect.guidance * share_seen,
            guidance_if_target=prospect.guidance_if_target * share_seen,
            field_deg=prospect.field_deg * share_seen,
            deciding_s=prospect.deciding_s * (1 if window.hides == "outside" else 1 + radius_deg),
        )

    def _next_step(self) -> Step:
        self._progress = self._progress._replace(gaze=self._gaze())
        draws = self._view.rng.random((searching.N_STEP_DRAWS, 1), np.float32)
        if not self._search.answer_keys:
            draws[2] *= _EAGER_TO_LOOK
        return searching.step(self._habits, self._prospect_now(), self._progress, draws)

    def _carry_out(self, step: Step) -> Steps:
        now_s = self._view.time_s
        settling_s, latency_s, flight_s, deciding_s = (float(each[0]) for each in step.times)
        place_px = self._place_px(int(step.item[0]))
        landing_s = now_s + settling_s + latency_s + flight_s
        moves = bool(step.is_looked_at[0]) and landing_s < min(
            self._search.show_s or math.inf, self._hidden_s
        )
        if not moves and now_s - self._rested_s > _RESTLESS_S and not self._may_give_up():
            moves = True
            flight_s = priority.flight_time_s(
                abs(place_px - complex(*self._view.fixations[-1])) / self._view.px_per_deg
            )
            landing_s = now_s + settling_s + flight_s
        if not moves and step.strain[0] > 1:
            deciding_s += _STRAINING_S
        self._in_hand = (step, now_s + settling_s + deciding_s, landing_s if moves else math.inf)
        if moves:
            self._rested_s = landing_s
            wait_s = landing_s - flight_s - now_s
            dwell_s = max(_SHORTEST_S, deciding_s)
            yield Move(place_px.real, place_px.imag, dwell_s, wait_s=max(0.0, wait_s), saccade_s=flight_s)
            self._look()
        else:
            yield from self._pause(settling_s + deciding_s)

    def _complete_step(self) -> bool:
        """Take in the step in hand, if its item was there for long enough. Return whether it was."""
        if self._in_hand is None:
            return False
        step, decided_s, landing_s = self._in_hand
        self._in_hand = None
        by_attention = step.strain[0] < _MOST_STRAIN and decided_s <= self._seen_until_s
        by_gaze = landing_s + _UNDER_MASK_S <= min(self._hidden_s, self._view.time_s + _UNDER_MASK_S)
        if not (by_attention or by_gaze):
            self._progress = self._progress._replace(n_steps=self._progress.n_steps + 1)
            return False
        if step.is_accepted[0]:
            self._found = int(step.item[0])
            self._found_from_deg = float(abs(self._prospect.places[0, self._found] - self._gaze()[0]))
        self._progress = Progress(step.possible, self._progress.gaze, self._progress.n_steps + 1)
        return True

    def _pause(self, duration_s: float) -> Steps:
        until_s = self._view.time_s + max(_SHORTEST_S, duration_s)
        while (left_s := until_s - self._view.time_s) > _SHORTEST_S / 2:
            yield Wait(left_s)
            self._look()

    def _stay_with_the_target(self) -> Steps:
        """With no key to press, look at it. If that does not end the trial, look away and back."""
        rng = self._view.rng
        while True:
            for item in (self._found or 0, int(rng.integers(len(self._cells)))):
                place_px = self._place_px(item)
                distance_deg = abs(place_px - complex(*self._view.fixations[-1])) / self._view.px_per_deg
                dwell_s = _RESTLESS_S + (self._search.found_dwell_s or 0)
                if distance_deg < 0.1 and self._view.time_s - self._rested_s < dwell_s:
                    yield from self._pause(dwell_s)
                    continue
                flight_s = priority.flight_time_s(distance_deg)
                yield Move(
                    place_px.real, place_px.imag, dwell_s, wait_s=searching.LATENCY_S, saccade_s=flight_s
                )
                self._look()

    # The answer.

    def _answer(self, deciding_s: float) -> Steps:
        judgement = self._judgement()
        yield judgement._replace(after_s=max(_SHORTEST_S, deciding_s + judgement.after_s - _LAG_S))
        self._says_present = None  # the key came too early to count
        self._look()

    def _belief(self) -> float:
        """Return the chance that there is a target."""
        if self._appraisal is None:
            return self._history.prevalence
        if self._found is not None or not self._prospect.may_be_absent[0]:
            return 1.0
        if_there = self._history.prevalence * float(self._progress.possible.mean())
        return if_there / (if_there + 1 - self._history.prevalence)

    def _expectation_of(self, answer: str) -> float:
        return self._history.expectation_of(answer) if self._prospect.may_be_absent[0] else 0.5

    def _judgement(self) -> Judgement:
        view = self._view
        belief = self._belief()
        if self._says_present is None:
            was_cut_short = view.gone_s is not None
            leaning = belief**2 / (belief**2 + (1 - belief) ** 2)
            self._says_present = belief == 1 or (was_cut_short and view.rng.random() < leaning)
        if self._appraisal is None:
            return Judgement(confidence=0.0)

        answer = PRESENT if self._says_present else ABSENT
        expected = self._expectation_of(answer)
        confidence = abs(2 * belief - 1)
        if answer not in view.answers:
            others = [each for each in view.answers if each != ABSENT] or [ABSENT]
            answer = self._answer_seen(self._appraisal) or others[view.rng.integers(len(others))]
            confidence = 0.0 if self._found is None else 1.0
        glance = self._appraisal.glance
        remainder_s, slipping = searching.answering(self._habits, self._traits, glance, np.array([expected]))
        remainder_s = remainder_s * lognormal(self._habits.remainder_noise, self._noise[1:])
        wrong = [each for each in view.answers if each != answer]
        if wrong and view.rng.random() < slipping[0]:
            answer = wrong[view.rng.integers(len(wrong))]
        return Judgement(answer if view.answers else None, confidence, float(remainder_s[0]))

    def _answer_seen(self, appraisal: Appraisal) -> str | None:
        """Return the answer that goes with the target's look or else with its place, if it was found."""
        if self._found is None or self._found != self._prospect.target[0]:
            return None
        at_px = self._place_px(self._found)

        def off_its_places_px(target: PossibleTarget) -> float:
            return min((abs(complex(*place) - at_px) for place in target.places_px), default=0.0)

        alike = [each for each in self._briefing.targets if each.look == appraisal.possible_target.look]
        if len({each.answer for each in alike}) > 1:
            alike = [each for each in alike if each.among == appraisal.possible_target.among]
            alike.sort(key=off_its_places_px)
        return alike[0].answer

    def judge(self) -> Judgement:
        """Return the answer to a question that comes after the search."""
        self._conclude()
        judgement = self._judgement()
        return judgement._replace(after_s=judgement.after_s + _GUESSING_S)

    def report(self) -> Report:
        """Click where the target was seen, or else on an item that may have been it."""
        self._conclude()
        view = self._view
        if self._appraisal is None:
            return Report(self._middle_px.real, self._middle_px.imag, min(view.size_px) / 2)
        places = self._prospect.places[0]
        if self._found is None:
            seen = priority.faded(
                self._prospect.guidance, np.square(abs(places - self._gaze())), self._prospect.fading
            )
            chances = (self._progress.possible * np.exp((seen - seen.max()) / 2))[0].astype(float)
            chances /= chances.sum()
            item = int(view.rng.choice(len(places), p=chances))
            scatter_deg = 1.0
            radius_deg = 0.5 * float(chances @ abs(places - places[item]))
        else:
            item = self._found
            scatter_deg = 0.25 + 0.06 * self._found_from_deg
            radius_deg = 0.0
        radius_deg += float(self._appraisal.glance.size_deg[0, item]) / 2 + scatter_deg
        across, down, for_radius, for_time = view.rng.standard_normal(4).tolist()
        click_px = self._place_px(item) + scatter_deg * view.px_per_deg * complex(across, down)
        usual_s = 1.7 if self._found is None else 1.35
        return Report(
            min(view.size_px[0] - 1, max(0, click_px.real)),
            min(view.size_px[1] - 1, max(0, click_px.imag)),
            radius_deg * view.px_per_deg * math.exp(0.25 * for_radius),
            usual_s * float(self._traits.pace[0]) * math.exp(0.25 * for_time),
        )

    def _conclude(self) -> None:
        self._look()
        self._complete_step()

    def remember(self) -> None:
        """Add the finished trial to the history: what was found, or what the participant was told."""
        if self._appraisal is None:
            return
        feedback = self._view.feedback
        had_target = self._found is not None
        if feedback is not None and feedback.had_target is not None:
            had_target = feedback.had_target
        knows_target = self._found is not None or (feedback is not None and feedback.target is not None)
        points = (
            feedback.points if feedback is not None and feedback.is_right and self._search.points else None
        )
        remember(self._history, self._appraisal, knows_target=knows_target, points=points)
        if self._prospect.may_be_absent[0]:
            self._history.note_presence((PRESENT, ABSENT), had_target=had_target)
